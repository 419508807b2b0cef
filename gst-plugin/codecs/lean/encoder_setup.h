#pragma once

#include "gst-plugin/codecs/lean/av.h"
#include "gst-plugin/codecs/lean/encoder_choices.h"

namespace tidepool::codecs {

/// Opens a library through libavcodec for frames of `format`, whose `caps` may carry HDR metadata. Where the
/// frame rate varies, `rate` is the one to assume. Fails with `unsupported_setting`, or with
/// `engine_unavailable` when libavcodec was built without that library.
[[nodiscard]] Result<AvOwned<AVCodecContext>> open_encoder(const EncoderChoices& chosen,
                                                           const GstVideoInfo& format, AVRational rate,
                                                           const GstCaps* caps);

/// Whether a running encoder makes a keyframe when it is told to.
[[nodiscard]] constexpr bool takes_keyframe_requests(const EncoderChoices& chosen) {
  return chosen.library != Library::svt_av1 || chosen.mode == RateMode::quality;
}

}  // namespace tidepool::codecs
