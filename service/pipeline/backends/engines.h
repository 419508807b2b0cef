#pragma once

#include <string>

#include "service/pipeline/backends/engine.h"

namespace tidepool::pipeline {

struct EngineChoice {
  /// Never `automatic`.
  Engine engine;
  std::string reason;
  VideoDesign design;
};

/// Of the engines and GPUs that are allowed and honour the request, the one that needs the least memory.
/// If no GPU will encode, and `device` is empty, `automatic` takes the faster of `nvidia` and `software`.
/// It passes over engines that are not built; asking for one fails with `engine_unavailable`.
[[nodiscard]] Result<EngineChoice> choose_engine(Engine wanted, const std::string& device,
                                                 const VideoRequest& request);

}  // namespace tidepool::pipeline
