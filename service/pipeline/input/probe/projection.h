#pragma once

#include <gst/gst.h>

#include "service/pipeline/input/coding.h"
#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// Reads the 360-degree and 3D metadata from the container, or else from a parser's caps. `parsed` may be
/// null.
[[nodiscard]] Projection projection_of(const AVStream& stream, const GstCaps* parsed);

}  // namespace tidepool::pipeline
