#pragma once

#include "gst-plugin/codecs/lean/picture_decoder.h"

namespace tidepool::codecs {

/// Returns a decoder's output format. If the `coded` caps and the bitstream disagree, the caps are used.
/// Colour that neither specifies is taken from the stream's `earlier` format, or else guessed from the size.
[[nodiscard]] GstVideoInfo raw_format(const PictureFormat& pictures, const GstCaps* coded,
                                      const std::optional<GstVideoInfo>& earlier);

}  // namespace tidepool::codecs
