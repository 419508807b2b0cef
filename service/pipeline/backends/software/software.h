#pragma once

#include "service/pipeline/backends/providers.h"

namespace tidepool::pipeline::software {

/// Whether a job on two CPUs scales its video down so far that decoding takes longer than encoding. Whichever
/// of the two has less to do gives up some of its parallelism, and with it some frames, since the other keeps
/// the CPUs busy.
[[nodiscard]] bool decoding_fills_two_cpus(const VideoRequest& request);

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
  explicit SoftwareEncoder(bool cpu_decodes) : cpu_decodes_(cpu_decodes) {}

  [[nodiscard]] bool takes(FrameMemory memory) const override { return memory == FrameMemory::host; }
  [[nodiscard]] Result<EncoderStage> plan(const BranchRequest& branch, EncoderConfig config,
                                          FrameMemory input) const override;

 private:
  bool cpu_decodes_;
};

}  // namespace tidepool::pipeline::software
