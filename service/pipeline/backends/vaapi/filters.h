#pragma once

#include <optional>

#include "service/pipeline/backends/vaapi/deinterlacing.h"
#include "service/pipeline/backends/vaapi/gpu.h"

namespace tidepool::pipeline::vaapi {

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

}  // namespace tidepool::pipeline::vaapi
