#pragma once

#include <gst/video/video.h>
#include <tidepool/pool/domain.h>

#include "gst-plugin/codecs/vpl/settings.h"

namespace tidepool::gst::vpl {

/// The size of H.264's buffer model under `vbr` or `cbr`: two seconds of the stream at its peak rate, within
/// what the lowest level that can carry it allows. Each coded buffer on the GPU is at least as large.
struct RateBuffer {
  Bytes size;
  bool limited_by_level = false;
};

[[nodiscard]] RateBuffer h264_rate_buffer(const VplSettings& settings, const GstVideoInfo& format);

}  // namespace tidepool::gst::vpl
