#pragma once

#include "service/pipeline/backends/vaapi/gpu.h"

namespace tidepool::pipeline::vaapi {

/// An encoder that is fed with VA surfaces.
struct SurfaceEncoder {
  EncoderStage stage;
  /// Set if the encoder can upload frames from host memory with the GPU's help. It is a plain form of the
  /// element, with which to probe that.
  std::optional<ElementSpec> uploader;
  /// The encoder allocates its reconstruction surfaces one by one as frames arrive, whatever its async depth.
  bool allocates_on_demand = false;
};

/// Each of these fills in its defaults, and refuses any setting that the GPU cannot honour.
using SurfaceEncoderFunction = Result<SurfaceEncoder> (*)(const VaGpu& gpu, EncoderConfig config);

/// GStreamer's va encoders, which have no lookahead.
[[nodiscard]] Result<SurfaceEncoder> plan_va_encoder(const VaGpu& gpu, EncoderConfig config);
/// Tidepool's oneVPL encoders, for Intel GPUs. They take any async depth, and a lookahead if the GPU has one.
[[nodiscard]] Result<SurfaceEncoder> plan_vpl_encoder(const VaGpu& gpu, EncoderConfig config);

/// Provides one of those encoders, for frames in surfaces or in host memory. The GPU must outlive it.
class GpuEncoder final : public EncoderProvider {
 public:
  GpuEncoder(const VaGpu& gpu, SurfaceEncoderFunction plan_encoder)
      : gpu_(gpu), plan_encoder_(plan_encoder) {}

  [[nodiscard]] bool takes(FrameMemory /*memory*/) const override { return true; }
  [[nodiscard]] Result<EncoderStage> plan(const BranchRequest& branch, EncoderConfig config,
                                          FrameMemory input) const override;

 private:
  const VaGpu& gpu_;
  SurfaceEncoderFunction plan_encoder_;
};

/// Refuses the settings that no GPU's encoder has.
[[nodiscard]] Result<> check_gpu_settings(const EncoderConfig& config);
/// A speed on Intel's scale, from 7, the fastest, to 1.
[[nodiscard]] std::uint32_t target_usage(Speed speed);
/// Whether the encoder takes further frames before the GPU has finished the earlier ones.
[[nodiscard]] inline bool runs_ahead(const EncoderConfig& config) {
  return config.async_depth > 1U || config.lookahead > 0U;
}

}  // namespace tidepool::pipeline::vaapi
