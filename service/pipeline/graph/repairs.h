#pragma once

#include <chrono>

#include <gst/gst.h>
#include <tidepool/pipeline/media.h>

// Each of these mends what passes a pad, for as long as the element lives.
namespace tidepool::pipeline {

/// Keeps a frame for each frame of the input, where a deinterlacer makes one for each field.
void keep_first_fields(GstElement* deinterlacer, const VideoTrack& source);

/// Waits for the GPU on every few frames. The driver allocates a buffer for each frame that a decoder is
/// ahead of the GPU, up to 16, and a decoder gets that far ahead while it fills a lookahead.
void pace_decoder(GstElement* decoder);
inline constexpr unsigned decoder_pace = 3;

/// An encoder counts frames to its next keyframe, and they can come far more slowly than their nominal rate.
/// This asks for one when `interval` frames take half as long again as `spacing`.
void hasten_keyframes(GstElement* encoder, std::uint32_t interval, std::chrono::nanoseconds spacing);

/// States the nominal frame rate, which a stream may lack or misstate, and the pixel aspect if the container
/// has one. Also fills in the range and the colour matrix, without which GStreamer discards the rest of the
/// colorimetry.
void complete_format(GstElement* decoder, const VideoTrack& source);

}  // namespace tidepool::pipeline
