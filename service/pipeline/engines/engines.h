#pragma once

#include "service/pipeline/engine.h"

namespace tidepool::pipeline {

struct EngineChoice {
  /// Never `automatic`.
  Engine engine;
  std::string reason;
  VideoDesign design;
};

/// The design of the engine that was asked for. `automatic` takes the first engine that honours the request,
/// and tries GPUs first.
[[nodiscard]] Result<EngineChoice> choose_engine(Engine wanted, const VideoRequest& request);

}  // namespace tidepool::pipeline
