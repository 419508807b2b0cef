#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <tidepool/cuda/pinned.h>

#include "pool/backends/cuda/nvml.h"
#include "pool/backends/nvdec/context.h"
#include "service/pipeline/backends/chain_builder.h"
#include "service/pipeline/backends/filters/cpu_filters.h"
#include "service/pipeline/backends/nvidia/nvidia.h"
#include "service/pipeline/backends/software/software.h"
#include "service/pipeline/input/video_caps.h"

namespace tidepool::pipeline::nvidia {
namespace {

/// NVDEC halves a picture by averaging four pixels. Below this size that is measurably worse than the CPU's
/// bicubic scaler, which takes only about a millisecond for such pictures.
constexpr std::uint32_t least_halved_side = 720;

/// The smallest size, before rotation, to which the decoder may halve the pictures. Zero turns halving off.
nvdec::Size least_size(const VideoRequest& request) {
  // Without a parser, a halving decoder would hide the stream's real size, which the plan needs after a
  // change midway. Deinterlacing and cropping need the original pixels.
  if (parser_for(request.source.codec) == nullptr || request.source.interlaced ||
      std::ranges::any_of(request.renditions,
                          [](const Rendition& one) { return one.picture.crop != Crop{}; })) {
    return {};
  }
  nvdec::Size least{least_halved_side, least_halved_side};
  const bool sideways = turns_on_side(request.source.orientation);
  for (const Rendition& rendition : request.renditions) {
    const Picture& picture = rendition.picture;
    least.width = std::max(least.width, sideways ? picture.height : picture.width);
    least.height = std::max(least.height, sideways ? picture.width : picture.height);
  }
  return least;
}

nvdec::Size download_size(const VideoRequest& request) {
  return nvdec::download_size({request.source.width, request.source.height}, least_size(request));
}

using GpuChooser = std::function<Result<ProbedGpu>()>;

/// Decodes on the GPU, and downloads each picture into pinned host memory.
class NvdecDecoder final : public DecoderProvider {
 public:
  /// Choosing a GPU may make a context, so `choose_gpu` is called only when the rest of the job is
  /// acceptable.
  explicit NvdecDecoder(GpuChooser choose_gpu) : choose_gpu_(std::move(choose_gpu)) {}

  [[nodiscard]] FrameMemory memory() const override { return FrameMemory::host; }

  [[nodiscard]] std::string obstacle(const VideoTrack& source) const override {
    if (nvdec::codec_named(source.codec) == nullptr) {
      return fmt::format("the nvidia engine does not decode {}", source.codec);
    }
    if (coding_of(source).separate_alpha) {
      return "the nvidia engine does not decode an alpha channel";
    }
    if (source.chroma != "4:2:0" || (source.bit_depth != 8 && source.bit_depth != 10) ||
        coding_of(source).copied) {
      return fmt::format("the nvidia engine decodes 4:2:0 of 8 or 10 bits, and this is {} of {}",
                         source.chroma, source.bit_depth);
    }
    // With driver 580 such pictures come out uncropped.
    if (coding_of(source).cropped_at_corner) {
      return "the nvidia engine does not decode a stream that is cropped at the left or the top";
    }
    return {};
  }

  [[nodiscard]] Result<DecoderStage> plan(const VideoRequest& request,
                                          std::span<const EncoderStage> /*encoders*/) const override {
    return choose_gpu_().map([&](const ProbedGpu& chosen) {
      const nvdec::Size least = least_size(request);
      const nvdec::Size size = download_size(request);
      const FrameFormat format{semi_planar_format(request.source.bit_depth), size.width, size.height};
      return DecoderStage{
          .element = ElementSpec{decoder_factory}
                         .set("least-width", least.width)
                         .set("least-height", least.height)
                         .set("device", chosen.gpu.uuid),
          .output = {format, Domain::host(), cuda::PinnedAllocator::cost(format.host_bytes())},
          .trailing_overheads = decoder_overheads(request.source, size, chosen.gpu.domain(), chosen.probe),
          .may_scale = least.width > 0};
    });
  }

 private:
  GpuChooser choose_gpu_;
};

Result<VideoChain> build_with(const VideoRequest& request, const GpuChooser& choose_gpu) {
  Result<ProbedGpu> chosen;
  const NvdecDecoder decoder{[&] { return chosen = choose_gpu(); }};
  const CpuFilters filters;
  const software::SoftwareEncoder encoder{/*cpu_decodes=*/false};
  return build_chain(request, {{&decoder}, {&filters}, encoder}).map([&](VideoChain chain) {
    chain.device = chosen->gpu.uuid;
    chain.driver = fmt::format("{} {}", chosen->gpu.name, nvdec::driver_version());
    chain.host_margins.estimated = gpu_host_margin;
    // Sampling misses the brief peak when a context is made, so a measurement may only raise the GPU's plan.
    chain.device_margins.measured = std::numeric_limits<double>::infinity();
    if (const nvdec::Size size = download_size(request); size.width != request.source.width) {
      chain.remark = fmt::format("the GPU halves the pictures to {}x{}", size.width, size.height);
    }
    return chain;
  });
}

/// The GPU with the most free memory comes first.
Result<std::vector<cuda::NvidiaGpu>> gpus_for(const std::string& device) {
  auto gpus = nvdec::find_gpus(device);
  if (!gpus) {
    return device.empty() ? fail(errc::engine_unavailable,
                                 "the nvidia engine needs an NVIDIA GPU: " + gpus.error().message, "/engine")
                          : fail(errc::device_unavailable, gpus.error().message, "/device");
  }
  // A stored probe may come from another process, so it does not prove that this one can load the library.
  if (const Result<> loaded = nvdec::load_decoder(); !loaded) {
    return fail(errc::engine_unavailable,
                "the nvidia engine needs the driver's video decoder, which a container gets with `video` in "
                "NVIDIA_DRIVER_CAPABILITIES: " +
                    loaded.error().message,
                "/engine");
  }
  if (gpus->size() > 1) {
    std::map<std::string, Bytes> free;
    for (const cuda::NvidiaGpu& gpu : *gpus) {
      free[gpu.uuid] = cuda::free_memory(gpu.uuid).value_or(gpu.memory);
    }
    std::ranges::sort(*gpus, [&](const cuda::NvidiaGpu& a, const cuda::NvidiaGpu& b) {
      return std::pair{free[b.uuid], a.ordinal} < std::pair{free[a.uuid], b.ordinal};
    });
  }
  return gpus;
}

Result<ProbedGpu> if_it_decodes(ProbedGpu probed, const VideoTrack& source) {
  const std::string why =
      nvdec::why_unsupported(probed.probe.capabilities, source.codec, source.bit_depth, coded_size(source));
  if (!why.empty()) {
    return fail(errc::input_unsupported, fmt::format("{}: {}", probed.gpu.name, why), "/input");
  }
  return probed;
}

Result<ProbedGpu> first_that_decodes(const std::vector<cuda::NvidiaGpu>& gpus, const VideoTrack& source) {
  Result<ProbedGpu> found;
  for (const cuda::NvidiaGpu& gpu : gpus) {
    found = nvdec::probe_capabilities(gpu).and_then(
        [&](const nvdec::NvdecProbe& probe) { return if_it_decodes({gpu, probe}, source); });
    if (found) {
      break;
    }
  }
  return found;
}

Result<VideoChain> if_there_is_room(VideoChain chain) {
  Bytes needed;
  for (const StageOverhead& overhead : chain.overheads) {
    needed += overhead.domain.is_host() ? Bytes{} : overhead.bytes;
  }
  if (const Bytes free = cuda::free_memory(chain.device).value_or(needed); free < needed) {
    return fail(errc::gpu_busy, fmt::format("it needs {} of the GPU, where other processes leave {}",
                                            to_string(needed), to_string(free)));
  }
  return chain;
}

}  // namespace

Result<VideoChain> chain_on(const VideoRequest& request, const ProbedGpu& gpu) {
  return build_with(request, [&] { return if_it_decodes(gpu, request.source); });
}

Result<VideoChain> chain_for(const VideoRequest& request, const std::string& device) {
  return gpus_for(device).and_then([&](const std::vector<cuda::NvidiaGpu>& gpus) {
    return build_with(request, [&] { return first_that_decodes(gpus, request.source); });
  });
}

Result<VideoChain> chain_if_faster(const VideoRequest& request) {
  const auto choose_gpu = [&]() -> Result<ProbedGpu> {
    const bool halved = download_size(request).width < request.source.width;
    if (!is_faster(request, halved)) {
      return fail(errc::engine_unavailable, "it would not be clearly faster for this input");
    }
    return gpus_for({}).and_then(
        [&](const std::vector<cuda::NvidiaGpu>& gpus) { return first_that_decodes(gpus, request.source); });
  };
  return build_with(request, choose_gpu).and_then(if_there_is_room);
}

}  // namespace tidepool::pipeline::nvidia
