#pragma once

#include <gst/gst.h>
#include <tidepool/pipeline/job.h>

// Workarounds for GStreamer's va encoders. Each is for version 1.22 unless it names another.
namespace tidepool::pipeline::vaapi {

/// Makes an encoder put out each frame before it takes the next. From 1.26 it does so only for a live input,
/// so this answers its latency query as a live source would.
void prevent_output_delay(GstElement* encoder);

/// Gives coded frames the timestamps of their input frames. The encoders would space them evenly instead.
void restore_timestamps(GstElement* encoder, std::uint32_t b_frames);

/// Cuts off the end-of-sequence NAL unit that the encoders add when they drain B-frames. A
/// container needs none, and the parsers stop with an error if any padding follows it.
void drop_sequence_end(GstElement* encoder, Codec codec);

/// vah265enc labels 10-bit streams as Main, which hardware decoders then refuse.
void label_as_main10(GstElement* encoder);

}  // namespace tidepool::pipeline::vaapi
