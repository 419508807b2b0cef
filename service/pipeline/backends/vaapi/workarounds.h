#pragma once

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>

#include "service/pipeline/graph/element_spec.h"

// Workarounds for GStreamer's va elements, in version 1.22 unless a comment names another. Each adds pad
// probes that last as long as the element.

namespace tidepool::pipeline::vaapi {

/// Makes an encoder put out each frame before it takes the next. From 1.26 it does so only for a live input,
/// so this answers its latency query as a live source would.
void prevent_output_delay(GstElement* encoder);

/// Gives coded frames the timestamps of their input frames. The encoders would space them evenly instead.
void restore_timestamps(GstElement* encoder, std::uint32_t b_frames);

/// Cuts off the end-of-sequence NAL unit that the encoders add when they drain B-frames. A container needs
/// none, and the parsers stop with an error if any padding follows it.
void drop_sequence_end(GstElement* encoder, Codec codec);

/// vah265enc labels 10-bit streams as Main, which hardware decoders then refuse.
void label_as_main10(GstElement* encoder);

/// Flags the keyframes of an H.264 or HEVC encoder, which GStreamer 1.22's vah265enc fails to do, and writes
/// the caps' colour description into each. Players read the colour from the stream, not the container. The va
/// encoders write none there, and no GPU encoder writes HDR10's metadata.
void label_keyframes(GstElement* encoder, Codec codec);

/// `vadeinterlace` makes a frame from each field. This drops every second one, to keep the frame rate.
void keep_first_fields(GstElement* deinterlacer, const VideoTrack& source);

/// Makes the decoder wait for the GPU every `decoder_pace` frames. The driver allocates a bitstream buffer
/// for each frame that the decoder is ahead of the GPU, up to 16, and the decoder gets that far ahead while
/// it fills a lookahead.
void pace_decoder(GstElement* decoder);
inline constexpr unsigned decoder_pace = 3;

/// A placeholder that passes frames through. The first time that a format arrives which does not match
/// `caps`, it inserts `converter` after itself.
[[nodiscard]] ElementSpec insert_on_demand(const std::vector<ElementSpec>& converter,
                                           const std::string& caps);

}  // namespace tidepool::pipeline::vaapi
