#pragma once

#include "service/pipeline/backends/providers.h"

namespace tidepool::pipeline::software {

/// libavcodec and dav1d, in the element `leandec`.
class SoftwareDecoder final : public DecoderProvider {
 public:
  [[nodiscard]] FrameMemory memory() const override { return FrameMemory::host; }
  [[nodiscard]] std::string obstacle(const VideoTrack& /*source*/) const override { return {}; }
  [[nodiscard]] Result<DecoderStage> plan(const VideoRequest& request,
                                          std::span<const EncoderStage> encoders) const override;
};

/// x264, x265, SVT-AV1 and libvpx, in the lean encoder elements.
class SoftwareEncoder final : public EncoderProvider {
 public:
  [[nodiscard]] bool takes(FrameMemory memory) const override { return memory == FrameMemory::host; }
  [[nodiscard]] Result<EncoderStage> plan(const BranchRequest& branch, EncoderConfig config,
                                          FrameMemory input) const override;
};

}  // namespace tidepool::pipeline::software
