#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::wire {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

/// RFC 3339 in UTC, to the millisecond.
[[nodiscard]] std::string print_time(Time time);

/// Any time of RFC 3339, or a date alone for its midnight in UTC. A space may stand for the `+` of an offset,
/// which is what a query makes of it.
[[nodiscard]] std::optional<Time> parse_time(std::string_view text);

}  // namespace tidepool::wire
