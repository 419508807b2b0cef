#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <tidepool/pipeline/job.h>

/// The values that a flag spells otherwise than a job file does. An error names the flag.
namespace tidepool::cli {

/// The flag for a field of a job, or for a setting: `--b-frames` for `b_frames`.
[[nodiscard]] std::string flag_for(std::string field);

/// Seconds, or `[HH:]MM:SS`; either may have decimals.
[[nodiscard]] Result<std::chrono::nanoseconds> time_from(std::string_view flag, std::string_view text);

/// As in `0,2`.
[[nodiscard]] Result<std::vector<std::uint32_t>> tracks_from(std::string_view text);

/// Heights, each with a bitrate or without, as in `1080p:5000,720,360`.
[[nodiscard]] Result<std::vector<VideoSettings>> renditions_from(std::string_view text);

/// As `parse_duration` reads it.
[[nodiscard]] Result<std::chrono::milliseconds> duration_from(std::string_view flag, std::string_view text,
                                                              std::chrono::milliseconds least = {});

/// A whole number, from 1.
[[nodiscard]] Result<std::size_t> count_from(std::string_view flag, std::string_view text);

/// `NAME=VALUE`, where the value may hold more equals signs.
[[nodiscard]] Result<std::pair<std::string, std::string>> label_from(std::string_view text);

}  // namespace tidepool::cli
