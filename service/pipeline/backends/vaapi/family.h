#pragma once

#include <span>

#include "service/pipeline/backends/gpu_family.h"
#include "service/pipeline/backends/vaapi/gpu.h"

namespace tidepool::pipeline {

/// GPUs with a VA driver. Their engines share all that is in this folder, and differ in their encoders.
[[nodiscard]] const GpuFamily& vaapi_family();

struct GpuEngine {
  Engine engine;
  GpuEncoderFunction encoder;
};

/// Those of this build, from the one with the fewest settings on.
[[nodiscard]] std::span<const GpuEngine> vaapi_engines();

/// One for each render node.
[[nodiscard]] Result<std::vector<Device>> vaapi_devices();

}  // namespace tidepool::pipeline
