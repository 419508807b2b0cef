#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace tidepool::cli {

/// Short enough to be added to any clock's time without overflow.
inline constexpr std::chrono::days longest_duration{36'500};

/// Reads `90`, which is seconds, `500ms`, `1.5 h`, `7 days` or `1h30m`, rounding up to a millisecond. Empty
/// for anything else, or for more than `longest_duration`. Letter case is ignored, except that `M` is
/// refused, since it may mean months.
[[nodiscard]] std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

}  // namespace tidepool::cli
