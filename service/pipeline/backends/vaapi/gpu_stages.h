#pragma once

#include "service/pipeline/backends/vaapi/gpu.h"

namespace tidepool::pipeline {

/// Decodes, deinterlaces, turns, scales and converts on the GPU, and ends each branch with an engine's
/// encoder. Where the GPU cannot decode the source, or that must be tone-mapped, the CPU does all but the
/// encoding.
[[nodiscard]] Result<VideoDesign> design_on_gpu(const VideoRequest& request, const Gpu& gpu,
                                                GpuEncoderFunction make_encoder);

}  // namespace tidepool::pipeline
