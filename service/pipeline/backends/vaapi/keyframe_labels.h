#pragma once

#include <gst/gst.h>
#include <tidepool/pipeline/job.h>

namespace tidepool::pipeline {

/// Flags the keyframes of an encoder's H.264 or HEVC, which GStreamer 1.22's vah265enc does not, and writes
/// into each what the caps say of the colour. Players go by the stream and not the container, yet the va
/// encoders state no colour there, and no GPU encoder states HDR10's metadata.
void label_keyframes(GstElement* encoder, Codec codec);

}  // namespace tidepool::pipeline
