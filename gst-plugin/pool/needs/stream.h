#pragma once

#include <cstdint>

namespace tidepool::gst {

/// The properties of the stream that a stage's need depends on.
struct RawStreamInfo {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  /// Zero if the frame rate is variable.
  double frame_rate = 0;
  /// The size of one frame, as a queue counts it.
  std::uint64_t frame_bytes = 0;
  std::uint32_t cpus = 1;
};

}  // namespace tidepool::gst
