#pragma once

#include "service/pipeline/backends/common/cpu_stages.h"

namespace tidepool::pipeline::software {

/// Decodes, converts and encodes on the CPU.
[[nodiscard]] Result<VideoDesign> design(const VideoRequest& request);

/// Adds a branch with a software encoder for each rendition, to the design that `stages` work on.
[[nodiscard]] Result<> add_branches(const VideoRequest& request, CpuStages& stages, VideoDesign& design);

}  // namespace tidepool::pipeline::software
