#pragma once

#include "gst-plugin/support/vpl_encoder.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"

namespace tidepool::pipeline::vaapi {

/// What the oneVPL runtime allocates for an encoder. `settings` must have the runtime's defaults filled in.
[[nodiscard]] EncoderBuffers vpl_buffers(const VaGpu& gpu, const Picture& picture,
                                         const gst::vpl::VplSettings& settings);

/// The format of the frames that an encoder of `picture` is given.
[[nodiscard]] GstVideoInfo video_info_of(const Picture& picture);

}  // namespace tidepool::pipeline::vaapi
