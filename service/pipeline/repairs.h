#pragma once

#include <gst/gst.h>

#include "service/pipeline/frame_clock.h"

// Each of these mends what passes a pad, for as long as the element lives.
namespace tidepool::pipeline {

/// The frames are turned upright and coded anew, so the source's tags for both would be wrong in the output.
void drop_stale_tags(GstElement* head);

/// Keeps a frame for each frame of the input, where a deinterlacer makes one for each field.
void keep_first_fields(GstElement* deinterlacer, Fraction rate);

/// Waits for the GPU on every few frames. The driver allocates a buffer for each frame that a decoder is
/// ahead of the GPU, up to 16, and a decoder gets that far ahead while it fills a lookahead.
void pace_decoder(GstElement* decoder);
inline constexpr unsigned decoder_pace = 3;

/// Turns news of a gap in the sound into silence. The muxers hold the video up until they have sound for its
/// time.
void fill_gaps(GstElement* audio_filter);

/// The matroskamux of GStreamer 1.22 writes a fifth of the mastering display's luminance. `last` feeds one.
/// The test of HDR in Matroska fails once that is mended.
void offset_matroska_luminance(GstElement* last);

/// Gives every frame a time.
void time_frames(GstElement* element, const char* pad, FrameClock clock);

/// States the nominal frame rate, which a stream may lack or misstate. Also fills in the colour matrix of a
/// stream that states only its range, which GStreamer would otherwise discard.
void complete_format(GstElement* decoder, Fraction rate);

}  // namespace tidepool::pipeline
