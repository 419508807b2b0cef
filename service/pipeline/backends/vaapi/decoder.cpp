#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/vaapi.h"
#include "service/pipeline/backends/vaapi/workarounds.h"

namespace tidepool::pipeline::vaapi {

std::string VaDecoder::obstacle(const VideoTrack& source) const {
  const Coding& coding = coding_of(source);
  // The crop would keep the job on the CPU with any GPU, so it is the most useful reason to give.
  if (coding.crop != Crop{}) {
    return fmt::format("it is the CPU that {}", CropFilter::action);
  }
  if (coding.separate_alpha) {
    return "it is the CPU that decodes the alpha channel";
  }
  if (source.chroma != "4:2:0" || source.bit_depth > 10 ||
      !accepts(factory_for(source), coding.parsed_caps) ||
      !is_installed(gpu_.element(source.interlaced ? "deinterlace" : "postproc"))) {
    return fmt::format("the GPU cannot decode {}{}-bit {} {} at {}x{}",
                       source.interlaced ? "interlaced " : "", source.bit_depth, source.chroma, source.codec,
                       source.width, source.height);
  }
  return {};
}

Result<DecoderStage> VaDecoder::plan(const VideoRequest& request,
                                     std::span<const EncoderStage> encoders) const {
  const VideoTrack& source = request.source;
  ElementSpec element{factory_for(source)};
  std::uint32_t frames_ahead = 2;
  for (const EncoderStage& encoder : encoders) {
    const EncoderConfig& config = encoder.config;
    frames_ahead = std::max(frames_ahead, *config.async_depth + *config.lookahead + *config.b_frames);
  }
  // VP9 and AV1 are not paced. They can show a picture whose context is gone, and iHD 23.1 crashes on a wait
  // for it.
  if (std::ranges::any_of(encoders, runs_ahead, &EncoderStage::config) &&
      (source.codec == "h264" || source.codec == "hevc")) {
    element.prepare = pace_decoder;
    frames_ahead = decoder_pace;
  }
  return DecoderStage{.element = element,
                      .output = gpu_.surfaces({source.width, source.height, source.bit_depth}),
                      .holds = {{element.factory, reason::references, source.decoder_frames}},
                      .overheads = {{gpu_.domain, element.factory, reason::driver,
                                     decoder_bytes(gpu_, source, frames_ahead)}}};
}

}  // namespace tidepool::pipeline::vaapi
