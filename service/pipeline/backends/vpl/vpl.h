#pragma once

#include "service/pipeline/backends/vaapi/gpu.h"

namespace tidepool::pipeline::vpl {

/// Our oneVPL encoders, for Intel GPUs: any async depth, and lookahead where the GPU has it.
[[nodiscard]] Result<GpuEncoder> encoder(const Gpu& gpu, const Picture& picture,
                                         const VideoSettings& settings);

}  // namespace tidepool::pipeline::vpl
