#pragma once

#include <string>

#include "service/pipeline/backends/video_chain.h"

namespace tidepool::pipeline {

struct EngineChoice {
  /// Never `automatic`.
  Engine engine;
  std::string reason;
  VideoChain chain;
};

/// Of the engines and GPUs that are allowed and honour the request, chooses the one that needs the least
/// memory. With `automatic` and no `device`, the first GPU back end that takes the job gets it, and software
/// is the fallback. `automatic` skips engines that are not built; asking for one by name fails with
/// `engine_unavailable`.
[[nodiscard]] Result<EngineChoice> choose_engine(Engine wanted, const std::string& device,
                                                 const VideoRequest& request);

}  // namespace tidepool::pipeline
