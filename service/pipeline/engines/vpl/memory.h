#pragma once

#include "gst-plugin/lib/vpl/settings.h"
#include "service/pipeline/engines/vaapi/driver_memory.h"

namespace tidepool::pipeline::vpl {

/// What the oneVPL runtime allocates. The settings have every choice filled in.
[[nodiscard]] EncoderBuffers buffers_for(const Picture& picture, const gst::vpl::Settings& settings);

}  // namespace tidepool::pipeline::vpl
