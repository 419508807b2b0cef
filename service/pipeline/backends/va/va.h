#pragma once

#include "service/pipeline/backends/vaapi/gpu.h"

namespace tidepool::pipeline::va {

/// GStreamer's VA-API encoders, which have no lookahead.
[[nodiscard]] Result<GpuEncoder> encoder(const Gpu& gpu, const Picture& picture,
                                         const VideoSettings& settings);

}  // namespace tidepool::pipeline::va
