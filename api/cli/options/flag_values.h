#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <tidepool/pipeline/job.h>

/// Parsers for values that are written differently in a flag than in a job file. Errors name the flag.
namespace tidepool::cli {

/// Short enough to be added to any clock's time without overflow.
inline constexpr std::chrono::days longest_duration{36'500};

/// Reads `90`, which is seconds, `500ms`, `1.5 h`, `7 days` or `1h30m`, rounding up to a millisecond. Empty
/// for anything else, or for more than `longest_duration`. Letter case is ignored, except that `M` is
/// refused, since it may mean months.
[[nodiscard]] std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

/// The flag for a field of a job, or for a setting: `--b-frames` for `b_frames`.
[[nodiscard]] std::string flag_for(std::string field);

/// Parses seconds, or `[HH:]MM:SS`. Either may have decimals.
[[nodiscard]] Result<std::chrono::nanoseconds> time_from(std::string_view flag, std::string_view text);

/// Parses track numbers, as in `0,2`.
[[nodiscard]] Result<std::vector<std::uint32_t>> tracks_from(std::string_view flag, std::string_view text);

/// Parses `720` or `720p`.
[[nodiscard]] std::optional<std::uint32_t> parse_lines(std::string_view text);

/// Parses heights, each with an optional bitrate, as in `1080p:5000,720,360`.
[[nodiscard]] Result<std::vector<VideoSettings>> renditions_from(std::string_view text);
/// Like `renditions_from`, but each size is a `resolution`.
[[nodiscard]] Result<std::vector<VideoSettings>> resolutions_from(std::string_view text);

/// Splits `text` and removes the spaces around each part. The result has at least one part.
[[nodiscard]] std::vector<std::string_view> split_list(std::string_view text, char separator);

/// Parses a duration with `parse_duration`, and refuses one that is shorter than `least`.
[[nodiscard]] Result<std::chrono::milliseconds> duration_from(std::string_view flag, std::string_view text,
                                                              std::chrono::milliseconds least = {});

/// Parses a whole number that is at least 1.
[[nodiscard]] Result<std::size_t> count_from(std::string_view flag, std::string_view text);

/// Parses `NAME=VALUE`. The value may contain further equals signs.
[[nodiscard]] Result<std::pair<std::string, std::string>> label_from(std::string_view text);

}  // namespace tidepool::cli
