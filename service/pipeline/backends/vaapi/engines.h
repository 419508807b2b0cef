#pragma once

#include <array>

#include "build_features.h"
#include "service/pipeline/backends/gpu_backend.h"
#include "service/pipeline/backends/vaapi/encoder.h"

namespace tidepool::pipeline::vaapi {

/// The engines on a VA driver share their decoders and filters, and differ only in the encoder.
struct VaapiEngine {
  Engine engine;
  SurfaceEncoderFunction plan_encoder;
};

/// The engine that supports the fewest settings comes first.
inline constexpr std::array engines{
    VaapiEngine{Engine::va, plan_va_encoder},
#if TIDEPOOL_HAS_VPL
    VaapiEngine{Engine::vpl, plan_vpl_encoder},
#endif
};

/// One device for each render node, with what each engine can do on it.
[[nodiscard]] Result<std::vector<Device>> devices();

}  // namespace tidepool::pipeline::vaapi
