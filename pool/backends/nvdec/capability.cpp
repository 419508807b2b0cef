#include "pool/backends/nvdec/capability.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "pool/backends/cuda/context.h"
#include "pool/backends/nvdec/cuvid.h"

namespace tidepool::nvdec {
namespace {

// MPEG-4 part 2 is left out: the parser delays each packet until the next, and some hold two pictures.
constexpr std::array codecs{
    NvdecCodec{"h264", cudaVideoCodec_H264, true},   NvdecCodec{"hevc", cudaVideoCodec_HEVC, true},
    NvdecCodec{"av1", cudaVideoCodec_AV1, false},    NvdecCodec{"vp9", cudaVideoCodec_VP9, false},
    NvdecCodec{"vp8", cudaVideoCodec_VP8, false},    NvdecCodec{"mpeg2", cudaVideoCodec_MPEG2, true},
    NvdecCodec{"mpeg1", cudaVideoCodec_MPEG1, true},
};

constexpr std::array depths{8U, 10U};

}  // namespace

const NvdecCodec* codec_named(std::string_view name) {
  const auto* found = std::ranges::find(codecs, name, &NvdecCodec::name);
  return found == codecs.end() ? nullptr : found;
}

Result<std::vector<Capability>> capabilities_of(const cuda::Context& context, const NvdecCodec& codec,
                                                std::uint32_t bit_depth) {
  if (std::ranges::count(depths, bit_depth) == 0) {
    return {};
  }
  CUVIDDECODECAPS caps{.eCodecType = static_cast<cudaVideoCodec>(codec.id),
                       .eChromaFormat = cudaVideoChromaFormat_420,
                       .nBitDepthMinus8 = bit_depth - 8};
  return cuvid()
      .and_then([&](const Cuvid* calls) {
        return cuda::in_context(context, [&](const cuda::Driver& /*cu*/) -> Result<> {
          // A driver that predates a codec reports its ID as an invalid value.
          const CUresult status = calls->decoder_caps.function(&caps);
          return status == cuda::status::invalid_value ? Result<>{}
                                                       : cuda::check(status, calls->decoder_caps.name);
        });
      })
      .map([&] {
        return std::vector(caps.bIsSupported != 0 ? 1 : 0, Capability{std::string{codec.name},
                                                                      bit_depth,
                                                                      {caps.nMinWidth, caps.nMinHeight},
                                                                      {caps.nMaxWidth, caps.nMaxHeight},
                                                                      caps.nMaxMBCount});
      });
}

Result<std::vector<Capability>> capabilities_of(const cuda::Context& context) {
  std::vector<Capability> all;
  for (const NvdecCodec& codec : codecs) {
    for (const std::uint32_t depth : depths) {
      const auto found = capabilities_of(context, codec, depth);
      if (!found) {
        return fail(found.error());
      }
      all.insert(all.end(), found->begin(), found->end());
    }
  }
  return all;
}

std::string why_unsupported(std::span<const Capability> capabilities, std::string_view codec,
                            std::uint32_t bit_depth, Size size) {
  const auto found = std::ranges::find_if(capabilities, [&](const Capability& capability) {
    return capability.codec == codec && capability.bit_depth == bit_depth;
  });
  if (found == capabilities.end()) {
    return fmt::format("the GPU does not decode {}-bit {}", bit_depth, codec);
  }
  const std::uint64_t macroblocks = std::uint64_t{(size.width + 15) / 16} * ((size.height + 15) / 16);
  if (size.width < found->least.width || size.height < found->least.height ||
      size.width > found->most.width || size.height > found->most.height ||
      macroblocks > found->most_macroblocks) {
    return fmt::format("the GPU decodes {} from {}x{} to {}x{}, in at most {} macroblocks, and not {}x{}",
                       codec, found->least.width, found->least.height, found->most.width, found->most.height,
                       found->most_macroblocks, size.width, size.height);
  }
  return {};
}

Size download_size(Size size, Size least) {
  // The chroma must halve exactly too.
  const bool halves = least != Size{} && size.width % 4 == 0 && size.height % 4 == 0 &&
                      size.width / 2 >= least.width && size.height / 2 >= least.height;
  return halves ? Size{size.width / 2, size.height / 2} : size;
}

}  // namespace tidepool::nvdec
