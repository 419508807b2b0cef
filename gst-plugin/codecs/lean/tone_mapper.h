#pragma once

#include <gst/video/video.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/codecs/lean/colour_table.h"

namespace tidepool::codecs {

/// Builds the table that converts frames like `from` to limited-range BT.709, by running its lattice points
/// through libavfilter. `caps` may carry HDR metadata. Only PQ and HLG get a tone curve.
[[nodiscard]] Result<ColourTable> tone_map(const GstVideoInfo& from, const GstCaps* caps);

}  // namespace tidepool::codecs
