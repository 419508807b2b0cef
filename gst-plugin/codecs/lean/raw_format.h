#pragma once

#include "gst-plugin/codecs/lean/picture_decoder.h"

namespace tidepool::codecs {

/// The format that a decoder puts out. What the container or a parser states in `coded` goes before what the
/// pictures say. Colour that neither states is guessed from the size, unless there is an `earlier` format of
/// the stream to stay with.
[[nodiscard]] GstVideoInfo raw_format(const PictureFormat& pictures, const GstCaps* coded,
                                      const std::optional<GstVideoInfo>& earlier);

}  // namespace tidepool::codecs
