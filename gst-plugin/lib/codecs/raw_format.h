#pragma once

#include "gst-plugin/lib/codecs/picture_decoder.h"

namespace tidepool::codecs {

/// The format that a decoder puts out. What the container or a parser states in `coded` goes before what the
/// pictures say.
[[nodiscard]] GstVideoInfo raw_format(const PictureFormat& pictures, const GstCaps* coded);

}  // namespace tidepool::codecs
