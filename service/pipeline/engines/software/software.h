#pragma once

#include "service/pipeline/engine.h"

namespace tidepool::pipeline::software {

/// Decodes, converts and encodes on the CPU.
[[nodiscard]] Result<VideoDesign> design(const VideoRequest& request);

}  // namespace tidepool::pipeline::software
