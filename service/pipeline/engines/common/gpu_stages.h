#pragma once

#include "service/pipeline/engines/common/gpu.h"

namespace tidepool::pipeline {

/// Decodes, deinterlaces, turns, scales and converts on the GPU, and ends with `encoder`. Where the GPU
/// cannot decode the source and the encoder uploads, the CPU does all but the encoding.
[[nodiscard]] Result<VideoDesign> design_on_gpu(const VideoRequest& request, const Gpu& gpu,
                                                GpuEncoder encoder);

}  // namespace tidepool::pipeline
