#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pool/limits.h>

#include "pool/holding.h"

namespace tidepool::detail {

/// All that one member of a named budget tells the others.
struct Statement {
  int process = 0;
  StatedLimits stated;
  Limits automatic;
  std::vector<Holding> holdings;

  bool operator==(const Statement&) const = default;
};

/// The encoding is part of `Board::layout_version`; docs/budget.md describes it. Long names are cut.
[[nodiscard]] std::string encode(const Statement& statement);
/// Empty if the bytes are not a statement.
[[nodiscard]] std::optional<Statement> decode(std::string_view bytes);

}  // namespace tidepool::detail
