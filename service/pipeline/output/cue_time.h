#pragma once

#include <chrono>
#include <string>

#include <fmt/format.h>

namespace tidepool::pipeline {

/// A WebVTT timestamp. The time must not be negative.
[[nodiscard]] inline std::string cue_time(std::chrono::milliseconds time) {
  const std::int64_t ms = time.count();
  return fmt::format("{:02}:{:02}:{:02}.{:03}", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60, ms % 1000);
}

}  // namespace tidepool::pipeline
