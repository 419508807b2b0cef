#pragma once

#include <optional>
#include <string>

#include <tidepool/pool/budget.h>

namespace tidepool::cli {

/// As typed.
struct BudgetOptions {
  /// Each a size, or `auto`.
  std::optional<std::string> host;
  std::optional<std::string> device;
  std::optional<std::string> name;
};

/// `auto` states nothing. It checks the name too.
[[nodiscard]] Result<StatedLimits> limits_from(const BudgetOptions& options);
/// Joins the named budget and states the limits there. Without a name, the budget is this process's own.
[[nodiscard]] Result<Budget> budget_from(const BudgetOptions& options);

}  // namespace tidepool::cli
