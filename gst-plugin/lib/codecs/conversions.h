#pragma once

#include "gst-plugin/lib/handles.h"

/// How a converter negotiates.
namespace tidepool::codecs {

/// What `caps` can become, or can be made from; themselves first.
[[nodiscard]] gst::Owned<GstCaps> convertible(const GstCaps* caps);

/// Of the formats that are `allowed`, the one that changes frames of `given` the least and keeps their shape.
[[nodiscard]] gst::Owned<GstCaps> closest_to(const GstCaps* given, gst::Owned<GstCaps> allowed);

}  // namespace tidepool::codecs
