#pragma once

#include "gst-plugin/lib/codecs/av.h"
#include "gst-plugin/lib/codecs/encoder_settings.h"

namespace tidepool::codecs {

/// Opens a library through libavcodec for frames of `format`, whose `caps` may carry HDR metadata. Fails with
/// `unsupported_setting`, or with `engine_unavailable` when libavcodec was built without that library.
[[nodiscard]] Result<AvOwned<AVCodecContext>> open_encoder(Library library, const EncoderSettings& settings,
                                                           const GstVideoInfo& format, const GstCaps* caps);

}  // namespace tidepool::codecs
