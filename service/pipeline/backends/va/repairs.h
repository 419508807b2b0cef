#pragma once

#include <gst/gst.h>
#include <tidepool/pipeline/job.h>

// Each of these mends something that GStreamer's va encoders do, in 1.22 unless it says otherwise.
namespace tidepool::pipeline::va {

/// Has an encoder put out each frame before it takes the next. From 1.26 it does so only if its input is
/// live, so it is told that.
void prevent_output_delay(GstElement* encoder);

/// Gives coded frames the times that they went in with. The encoders space them evenly instead.
void restore_times(GstElement* encoder, std::uint32_t b_frames);

/// Ends each frame before an end-of-sequence unit, which the encoders add when they drain B-frames. A
/// container needs none, and the parsers stop with an error if any padding follows it.
void drop_sequence_end(GstElement* encoder, Codec codec);

/// vah265enc labels 10-bit streams as Main, which hardware decoders then refuse.
void label_as_main10(GstElement* encoder);

}  // namespace tidepool::pipeline::va
