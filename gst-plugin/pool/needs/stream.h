#pragma once

#include <cstdint>

namespace tidepool::gst {

/// What a stage's need depends on, besides its own settings.
struct StreamFacts {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  /// Zero when it varies.
  double frame_rate = 0;
  /// The size that a queue counts for one frame.
  std::uint64_t frame_bytes = 0;
  std::uint32_t cpus = 1;
};

}  // namespace tidepool::gst
