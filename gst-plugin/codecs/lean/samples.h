#pragma once

#include <gst/video/video.h>

/// Copies samples of one component between a frame of any layout and contiguous rows of 8-bit or 16-bit
/// values.
namespace tidepool::codecs {

/// Part of one row of a component. The positions count that component's samples, not pixels.
struct SampleRun {
  guint component;
  int row;
  int first;
  int count;
};

/// The address of a component's top left sample.
[[nodiscard]] guint8* first_sample(const GstVideoFrame& frame, guint component);

void read_samples(const GstVideoFrame& frame, const SampleRun& run, void* plain);
void write_samples(const GstVideoFrame& frame, const SampleRun& run, const void* plain);

/// Fills everything outside `picture` with black, and makes the whole frame opaque.
void paint_around(const GstVideoFrame& frame, const GstVideoRectangle& picture);

}  // namespace tidepool::codecs
