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
  /// The nominal rate. Each frame keeps its own timestamp, unless `max_frame_rate` has lowered the rate.
  Fraction frame_rate;
  /// The container's crop and the job's together, in pixels of the decoded frame.
  Crop crop;
};

/// The rate that is assumed for a stream that states none.
inline constexpr Fraction default_frame_rate{25, 1};

/// The greatest width or height of any input or output.
inline constexpr std::uint32_t longest_side = 8192;

/// Fails when a source of this size is too large.
[[nodiscard]] Result<> check_size(std::uint32_t width, std::uint32_t height);

/// Fails when the source's decoded pictures would have wrong colours.
[[nodiscard]] Result<> check_encodable_colours(const VideoTrack& source);

/// Whether rotating a picture for display swaps its width and height.
[[nodiscard]] bool turns_on_side(Orientation orientation);

/// The nickname of the GstVideoOrientationMethod that rotates a picture for display.
[[nodiscard]] const char* video_direction(Orientation orientation);

/// Whether `settings` ask for a picture that is larger than the source's. They must have a `picture_for`.
[[nodiscard]] bool exceeds_source(const VideoTrack& source, const VideoSettings& settings);

/// Fails when the source is too large, or when the crop or the size asked for cannot be made.
[[nodiscard]] Result<Picture> picture_for(const VideoTrack& source, const VideoSettings& settings);

}  // namespace tidepool::pipeline
