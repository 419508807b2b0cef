#pragma once

#include "gst-plugin/support/handles.h"

/// Caps negotiation for `leanconvert`.
namespace tidepool::codecs {

/// Returns the caps that `caps` can be converted to or from. `caps` come first, so that passthrough is
/// preferred.
[[nodiscard]] gst::Owned<GstCaps> convertible(const GstCaps* caps);

/// Returns `caps` with their widths and heights swapped, and their pixel aspect ratios inverted.
[[nodiscard]] gst::Owned<GstCaps> on_their_side(const GstCaps* caps);

/// Fixates `allowed` to the format that is closest to `given` and keeps its display aspect ratio.
[[nodiscard]] gst::Owned<GstCaps> closest_to(const GstCaps* given, gst::Owned<GstCaps> allowed);

/// Copies the colorimetry, chroma site and HDR metadata of `model` into the fixed `caps`. Nothing is copied
/// between different colour families (YUV, RGB and grey).
[[nodiscard]] gst::Owned<GstCaps> with_colour_of(const GstCaps* model, gst::Owned<GstCaps> caps);

}  // namespace tidepool::codecs
