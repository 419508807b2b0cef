#pragma once

#include "gst-plugin/support/handles.h"

/// How a converter negotiates.
namespace tidepool::codecs {

/// What `caps` can become, or can be made from; themselves first.
[[nodiscard]] gst::Owned<GstCaps> convertible(const GstCaps* caps);

/// Of the formats that are `allowed`, the one that changes frames of `given` the least and keeps their shape.
[[nodiscard]] gst::Owned<GstCaps> closest_to(const GstCaps* given, gst::Owned<GstCaps> allowed);

/// Fixed `caps` with the colorimetry, chroma site and HDR metadata of `model`. They stay as they are where
/// one is YUV, RGB or grey and the other is not.
[[nodiscard]] gst::Owned<GstCaps> with_colour_of(const GstCaps* model, gst::Owned<GstCaps> caps);

}  // namespace tidepool::codecs
