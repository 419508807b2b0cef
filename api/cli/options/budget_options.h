#pragma once

#include <optional>
#include <string>

#include <tidepool/pool/budget.h>

namespace tidepool::cli {

/// The budget flags, as the user typed them.
struct BudgetOptions {
  /// Each of these two is a size, or `auto`.
  std::optional<std::string> host;
  std::optional<std::string> device;
  std::optional<std::string> name;
};

/// Parses the limits, and validates the name. `auto` leaves a limit unset.
[[nodiscard]] Result<StatedLimits> limits_from(const BudgetOptions& options);
/// Joins the named budget and states the limits in it. Without a name, creates a budget private to this
/// process.
[[nodiscard]] Result<Budget> budget_from(const BudgetOptions& options);

}  // namespace tidepool::cli
