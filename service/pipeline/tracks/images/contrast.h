#pragma once

#include <gst/video/video.h>
#include <tidepool/pipeline/job.h>

namespace tidepool::pipeline {

/// How much there is to see in a frame, in levels of an 8-bit sample.
struct FrameContrast {
  /// The range of the samples without their extremes, in the component where it is widest.
  int spread = 0;
  /// How far the median luma is from black or white, whichever is nearer.
  int tone = 0;

  /// Whether the frame is black, white or flat, or is early in a fade.
  [[nodiscard]] bool is_blank() const { return spread < 48; }
  /// Whether the frame is good enough even if it is part of a fade.
  [[nodiscard]] bool is_strong() const { return spread >= 160; }
  /// A flat colour ranks above black and white.
  [[nodiscard]] bool is_clearly_above(const FrameContrast& other) const {
    return is_blank() != other.is_blank() ? other.is_blank()
                                          : spread + tone / 4 >= (other.spread + other.tone / 4) * 5 / 4 + 4;
  }
};

/// Samples the middle of what `crop` leaves, so that black bars and a channel's logo do not count.
[[nodiscard]] FrameContrast contrast_of(const GstVideoFrame& frame, const Crop& crop);

}  // namespace tidepool::pipeline
