#pragma once

#include "service/pipeline/engine.h"

namespace tidepool::pipeline::va {

/// Decodes, converts and encodes on a GPU, through VA-API. Frames never leave it.
[[nodiscard]] Result<VideoDesign> design(const VideoRequest& request);

}  // namespace tidepool::pipeline::va
