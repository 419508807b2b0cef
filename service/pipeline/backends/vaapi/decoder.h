#pragma once

#include "service/pipeline/backends/vaapi/gpu.h"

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

}  // namespace tidepool::pipeline::vaapi
