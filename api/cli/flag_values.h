#pragma once

#include <chrono>
#include <string_view>
#include <vector>

#include <tidepool/pipeline/job.h>

/// The values that a flag spells otherwise than a job file does. An error names the flag.
namespace tidepool::cli {

/// Seconds, or `[HH:]MM:SS`; either may have decimals.
[[nodiscard]] Result<std::chrono::nanoseconds> time_from(std::string_view flag, std::string_view text);

/// As in `0,2`.
[[nodiscard]] Result<std::vector<std::uint32_t>> tracks_from(std::string_view text);

/// Heights, each with a bitrate or without, as in `1080p:5000,720,360`.
[[nodiscard]] Result<std::vector<VideoSettings>> renditions_from(std::string_view text);

}  // namespace tidepool::cli
