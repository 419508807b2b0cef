#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::wire {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

/// Formats the time as RFC 3339 in UTC, to the millisecond.
[[nodiscard]] std::string print_time(Time time);

/// Parses an RFC 3339 time, or a date alone, which means midnight in UTC. A space may replace the `+` of an
/// offset, because that is how an unescaped `+` in a URL's query is decoded.
[[nodiscard]] std::optional<Time> parse_time(std::string_view text);

}  // namespace tidepool::wire
