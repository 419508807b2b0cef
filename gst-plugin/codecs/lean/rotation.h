#pragma once

#include <cstddef>

#include <gst/video/video.h>

namespace tidepool::codecs {

/// Whether a rotation or flip swaps a picture's width and height.
[[nodiscard]] bool transposes(GstVideoOrientationMethod direction);

/// A rectangle of one component of a picture that has yet to be rotated, as contiguous 8-bit or 16-bit
/// samples. The positions count that component's samples, not pixels.
struct SampleBlock {
  guint component;
  GstVideoRectangle area;
  /// The top left sample, and the bytes from one row to the next.
  const guint8* samples;
  std::ptrdiff_t stride;
};

/// Writes a block to the place in `frame` where it lies once the whole picture is rotated or flipped.
void write_rotated(const GstVideoFrame& frame, GstVideoOrientationMethod direction, const SampleBlock& block);

}  // namespace tidepool::codecs
