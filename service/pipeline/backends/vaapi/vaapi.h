#pragma once

#include <array>
#include <optional>

#include "build_features.h"
#include "service/pipeline/backends/gpu_backend.h"
#include "service/pipeline/backends/vaapi/deinterlacing.h"
#include "service/pipeline/backends/vaapi/gpu.h"

// The providers of the va and vpl engines.

namespace tidepool::pipeline::vaapi {

/// GStreamer's va decoders. The GPU must outlive it.
class VaDecoder final : public DecoderProvider {
 public:
  explicit VaDecoder(const VaGpu& gpu) : gpu_(gpu) {}

  [[nodiscard]] FrameMemory memory() const override { return FrameMemory::device; }
  [[nodiscard]] std::string obstacle(const VideoTrack& source) const override;
  [[nodiscard]] Result<DecoderStage> plan(const VideoRequest& request,
                                          std::span<const EncoderStage> encoders) const override;

 private:
  [[nodiscard]] std::string factory_for(const VideoTrack& source) const {
    return gpu_.element(element_codec(source.codec) + "dec");
  }

  const VaGpu& gpu_;
};

/// Deinterlaces, scales and rotates with the GPU's video processor. The GPU and the source must outlive it.
/// Not thread-safe.
class VaFilters final : public FilterProvider {
 public:
  VaFilters(const VaGpu& gpu, const VideoTrack& source) : gpu_(gpu), source_(source) {}

  [[nodiscard]] FrameMemory memory() const override { return FrameMemory::device; }
  [[nodiscard]] std::string obstacle(const VideoFilter& filter) const override;
  [[nodiscard]] std::vector<FilterStage> plan(
      std::span<const VideoFilter> filters, const PooledFrames& input,
      const std::optional<PooledFrames>& encoder_input) const override;

 private:
  /// Asks the driver at the first call only.
  [[nodiscard]] const std::optional<DeinterlacingMethod>& deinterlacing() const;
  [[nodiscard]] FilterStage deinterlacer(const PooledFrames& input) const;
  [[nodiscard]] FilterStage on_demand_deinterlacer() const;
  [[nodiscard]] FilterStage postproc(std::span<const VideoFilter> filters, const PooledFrames& output) const;

  const VaGpu& gpu_;
  const VideoTrack& source_;
  mutable bool asked_driver_ = false;
  mutable std::optional<DeinterlacingMethod> deinterlacing_;
};

/// Whether any filter after the deinterlacer changes the source's pictures.
[[nodiscard]] bool needs_postproc(const VideoTrack& source, std::span<const VideoFilter> filters);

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
