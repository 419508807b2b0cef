#pragma once

#include "service/pipeline/backends/providers.h"

namespace tidepool::pipeline {

/// Applies every filter, on the CPU.
class CpuFilters final : public FilterProvider {
 public:
  [[nodiscard]] FrameMemory memory() const override { return FrameMemory::host; }
  [[nodiscard]] std::string obstacle(const VideoFilter& /*filter*/) const override { return {}; }
  [[nodiscard]] std::vector<FilterStage> plan(
      std::span<const VideoFilter> filters, const PooledFrames& input,
      const std::optional<PooledFrames>& encoder_input) const override;
};

}  // namespace tidepool::pipeline
