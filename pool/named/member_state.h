#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pool/limits.h>

#include "pool/reservation_record.h"

namespace tidepool::detail {

/// Everything that one member of a named budget publishes to the others.
struct MemberState {
  int process = 0;
  StatedLimits stated;
  Limits automatic;
  std::vector<ReservationRecord> records;

  bool operator==(const MemberState&) const = default;
};

/// Changing the encoding needs a new `BudgetFile::layout_version`. Long holder names are truncated.
[[nodiscard]] std::string encode(const MemberState& state);
/// Empty if the bytes are not a valid state.
[[nodiscard]] std::optional<MemberState> decode(std::string_view bytes);

}  // namespace tidepool::detail
