#pragma once

#include <gst/gst.h>
#include <tidepool/pipeline/job.h>

namespace tidepool::pipeline::vaapi {

/// Flags the keyframes of an H.264 or HEVC encoder, which GStreamer 1.22's vah265enc fails to do, and writes
/// the caps' colour description into each. Players read the colour from the stream, not the container. The va
/// encoders write none there, and no GPU encoder writes HDR10's metadata.
void label_keyframes(GstElement* encoder, Codec codec);

}  // namespace tidepool::pipeline::vaapi
