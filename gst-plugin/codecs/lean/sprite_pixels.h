#pragma once

#include "gst-plugin/codecs/lean/libav.h"
#include "gst-plugin/support/sprites.h"

namespace tidepool::codecs {

/// Converts a sprite to 4:2:0 with alpha, in the depth, matrix, range, primaries and transfer of `frames`. In
/// HDR, its white becomes BT.2408's graphics white. The result is padded to whole chroma samples, so it
/// belongs at the sprite's corner rounded down to even numbers.
[[nodiscard]] Result<AvPtr<AVFrame>> in_colours_of(const GstVideoInfo& frames, const Sprite& sprite);

}  // namespace tidepool::codecs
