#pragma once

#include <gst/gst.h>
#include <tidepool/pipeline/media.h>

// Each of these mends what passes a pad of a va decoder or filter, for as long as the element lives.
namespace tidepool::pipeline {

/// Keeps a frame for each frame of the input, where a deinterlacer makes one for each field.
void keep_first_fields(GstElement* deinterlacer, const VideoTrack& source);

/// Waits for the GPU on every few frames. The driver allocates a buffer for each frame that a decoder is
/// ahead of the GPU, up to 16, and a decoder gets that far ahead while it fills a lookahead.
void pace_decoder(GstElement* decoder);
inline constexpr unsigned decoder_pace = 3;

}  // namespace tidepool::pipeline
