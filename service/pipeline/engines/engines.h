#pragma once

#include <span>

#include "service/pipeline/engines/vaapi/gpu.h"

namespace tidepool::pipeline {

struct GpuEngine {
  Engine engine;
  GpuEncoderFunction encoder;
};

[[nodiscard]] std::span<const GpuEngine> gpu_engines();

struct EngineChoice {
  /// Never `automatic`.
  Engine engine;
  std::string reason;
  VideoDesign design;
};

/// Of the engines and GPUs that are allowed and honour the request, the one that needs the least memory.
/// If no GPU will encode, and `device` is empty, `automatic` takes the faster of `nvidia` and `software`.
[[nodiscard]] Result<EngineChoice> choose_engine(Engine wanted, const std::string& device,
                                                 const VideoRequest& request);

}  // namespace tidepool::pipeline
