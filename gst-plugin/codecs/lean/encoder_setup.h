#pragma once

#include "gst-plugin/codecs/lean/libav.h"
#include "gst-plugin/support/lean_encoder.h"

namespace tidepool::codecs {

/// Opens an encoder through libavcodec for frames of `format`, whose `caps` may carry HDR metadata. `rate` is
/// the frame rate to assume if it varies. Fails with `unsupported_setting`, or with `engine_unavailable` if
/// libavcodec was built without the library.
[[nodiscard]] Result<AvPtr<AVCodecContext>> open_encoder(const EncoderChoices& chosen,
                                                         const GstVideoInfo& format, AVRational rate,
                                                         const GstCaps* caps);

/// Whether the running encoder honours a request for a keyframe.
[[nodiscard]] constexpr bool supports_forced_keyframes(const EncoderChoices& chosen) {
  return chosen.library != EncoderLibrary::svt_av1 || chosen.mode == RateMode::quality;
}

}  // namespace tidepool::codecs
