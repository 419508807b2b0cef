#pragma once

#include <gst/video/video.h>

/// Moves runs of one component between a frame of any layout and plain rows, of bytes or of 16-bit words.
namespace tidepool::codecs {

/// In the component's own samples.
struct Run {
  guint component;
  int row;
  int first;
  int count;
};

void read_samples(const GstVideoFrame& frame, const Run& run, void* plain);
void write_samples(const GstVideoFrame& frame, const Run& run, const void* plain);

/// Makes all that lies outside `picture` black, and the whole frame opaque.
void paint_around(const GstVideoFrame& frame, const GstVideoRectangle& picture);

}  // namespace tidepool::codecs
