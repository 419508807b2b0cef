#pragma once

#include <gst/gst.h>

#include "pool/growth.h"

namespace tidepool::gst {

/// What the holders of an element's frames are doing at this instant. Call it from the producer's thread,
/// while that waits for a frame: a stage with no queue between it and the producer is then idle for certain.
[[nodiscard]] Downstream observe_downstream(GstElement* element);

}  // namespace tidepool::gst
