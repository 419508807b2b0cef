#pragma once

#include <cstdint>

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

/// What the encoder is given: upright, progressive 4:2:0 frames with square pixels.
struct Picture {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t bit_depth = 8;
  /// Nominal; each frame keeps its own time.
  Fraction frame_rate;
};

/// For a stream that states no rate.
inline constexpr Fraction default_frame_rate{25, 1};

/// Of any input or output.
inline constexpr std::uint32_t longest_side = 8192;

/// Fails when a source of this size is too large.
[[nodiscard]] Result<> check_size(std::uint32_t width, std::uint32_t height);

/// Whether turning a picture for display exchanges its width and height.
[[nodiscard]] bool turns_on_side(Orientation orientation);

/// The nickname of the GstVideoOrientationMethod that turns a picture for display.
[[nodiscard]] const char* video_direction(Orientation orientation);

/// Fails when the source is too large, or when the size asked for cannot be made.
[[nodiscard]] Result<Picture> picture_for(const VideoTrack& source, const VideoSettings& settings);

}  // namespace tidepool::pipeline
