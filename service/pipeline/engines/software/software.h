#pragma once

#include "service/pipeline/engines/common/cpu_stages.h"

namespace tidepool::pipeline::software {

/// Decodes, converts and encodes on the CPU.
[[nodiscard]] Result<VideoDesign> design(const VideoRequest& request);

/// Adds a limb with a software encoder for each rendering, to the design that `stages` work on.
[[nodiscard]] Result<> add_limbs(const VideoRequest& request, CpuStages& stages, VideoDesign& design);

}  // namespace tidepool::pipeline::software
