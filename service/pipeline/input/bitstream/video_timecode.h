#pragma once

#include <optional>
#include <string>

#include <gst/gst.h>

#include "service/pipeline/libav/av.h"

// Reads timecodes from the video bitstream, as `HH:MM:SS:FF`. Encoders without a timecode count from zero, so
// a timecode of zero is returned as an empty string.
namespace tidepool::pipeline {

/// Returns the timecode of the first decodable frame from this MPEG-1 or MPEG-2 packet on, or nothing if the
/// packet does not start a GOP.
[[nodiscard]] std::optional<std::string> gop_timecode(const AVPacket& packet, AVRational frame_rate);

/// Returns the timecode in the SEI messages of an Annex B frame of `h264` or `hevc`. The frame must include
/// its parameter sets.
[[nodiscard]] std::string sei_timecode(const std::string& codec, GstBuffer* frame);

}  // namespace tidepool::pipeline
