#pragma once

#include <gst/gst.h>
#include <tidepool/pipeline/media.h>

// Workarounds for the va decoders and the deinterlacer. Each adds pad probes that last as long as the
// element.
namespace tidepool::pipeline::vaapi {

/// `vadeinterlace` makes a frame from each field. This drops every second one, to keep the frame rate.
void keep_first_fields(GstElement* deinterlacer, const VideoTrack& source);

/// Makes the decoder wait for the GPU every `decoder_pace` frames. The driver allocates a bitstream buffer
/// for each frame that the decoder is ahead of the GPU, up to 16, and the decoder gets that far ahead while
/// it fills a lookahead.
void pace_decoder(GstElement* decoder);
inline constexpr unsigned decoder_pace = 3;

}  // namespace tidepool::pipeline::vaapi
