#include "service/pipeline/backends/nvidia/nvidia.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <tidepool/cuda/pinned.h>

#include "pool/backends/cuda/nvml.h"
#include "pool/backends/host/system.h"
#include "pool/backends/nvdec/context.h"
#include "service/pipeline/backends/nvidia/memory.h"
#include "service/pipeline/backends/nvidia/speed.h"
#include "service/pipeline/backends/software/software.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/video_caps.h"

namespace tidepool::pipeline::nvidia {
namespace {

/// Smaller pictures have so much detail from one sample to the next that the mean of four is measurably worse
/// than the CPU's bicubic, which takes only about a millisecond for them.
constexpr std::uint32_t least_halved_side = 720;

tl::unexpected<Error> undecodable(const std::string& why) {
  return fail(errc::input_unsupported, why, "/input");
}

/// What needs no GPU to tell.
Result<> check_stream(const VideoTrack& source) {
  if (nvdec::codec_named(source.codec) == nullptr) {
    return undecodable(fmt::format("the nvidia engine does not decode {}", source.codec));
  }
  if (coding_of(source).separate_alpha) {
    return undecodable("the nvidia engine does not decode an alpha channel");
  }
  if (source.chroma != "4:2:0" || (source.bit_depth != 8 && source.bit_depth != 10) ||
      coding_of(source).copied) {
    return undecodable(fmt::format("the nvidia engine decodes 4:2:0 of 8 or 10 bits, and this is {} of {}",
                                   source.chroma, source.bit_depth));
  }
  // With driver 580 such pictures come out uncropped.
  if (coding_of(source).cropped_at_corner) {
    return undecodable("the nvidia engine does not decode a stream that is cropped at the left or the top");
  }
  return {};
}

/// As the pictures are stored, and large enough for every rendition. Empty, which keeps the stream's own
/// size, where only the decoder would tell of a change of size, since the plan must know the real one. So it
/// does where the container's crop has yet to be applied.
nvdec::Size least_size(const VideoRequest& request) {
  nvdec::Size least;
  if (parser_for(request.source.codec) == nullptr || request.source.interlaced ||
      coding_of(request.source).crop != Crop{}) {
    return least;
  }
  least = {least_halved_side, least_halved_side};
  const bool on_side = turns_on_side(request.source.orientation);
  for (const Rendition& rendition : request.renditions) {
    const Picture& picture = rendition.picture;
    least.width = std::max(least.width, on_side ? picture.height : picture.width);
    least.height = std::max(least.height, on_side ? picture.width : picture.height);
  }
  return least;
}

nvdec::Size download_size(const VideoRequest& request) {
  return nvdec::download_size({request.source.width, request.source.height}, least_size(request));
}

/// All but what depends on the GPU.
Result<VideoDesign> outline(const VideoRequest& request) {
  const VideoTrack& source = request.source;
  return check_stream(source).and_then([&] {
    const nvdec::Size least = least_size(request);
    const nvdec::Size size = download_size(request);
    VideoDesign design;
    design.decode_chain.push_back(ElementSpec{decoder, {}, ElementSpec::Role::decoder}
                                      .set("least-width", least.width)
                                      .set("least-height", least.height));
    if (size.width != source.width) {
      design.remark = fmt::format("the GPU halves the pictures to {}x{}", size.width, size.height);
    }
    const CpuFrame frame{source.bit_depth > 8 ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12,
                         size.width, size.height};
    CpuStages stages{request, design, frame, cuda::PinnedAllocator::cost(frame.bytes())};
    return software::add_branches(request, stages, design).map([&] { return std::move(design); });
  });
}

Result<VideoDesign> placed(VideoDesign design, const VideoRequest& request, const cuda::Gpu& gpu,
                           const nvdec::Survey& survey) {
  const VideoTrack& source = request.source;
  if (const std::string why =
          nvdec::obstacle(survey.capabilities, source.codec, source.bit_depth, coded_size(source));
      !why.empty()) {
    return undecodable(fmt::format("{}: {}", gpu.name, why));
  }
  design.device = gpu.uuid;
  design.driver = fmt::format("{} {}", gpu.name, nvdec::driver_version());
  design.host_margins.estimated = gpu_host_margin;
  // The looks miss the moment at which a context is made, so a measurement can only raise the GPU's plan.
  design.device_margins.measured = std::numeric_limits<double>::infinity();
  design.decode_chain.front().set("device", gpu.uuid);
  const std::vector<Holding> overheads =
      decoder_overheads(source, download_size(request), gpu.domain(), survey);
  design.overheads.insert(design.overheads.end(), overheads.begin(), overheads.end());
  return design;
}

/// The one with the most memory free comes first.
Result<std::vector<cuda::Gpu>> gpus_for(const std::string& device) {
  auto gpus = nvdec::find_gpus(device);
  if (!gpus) {
    return device.empty() ? fail(errc::engine_unavailable,
                                 "the nvidia engine needs an NVIDIA GPU: " + gpus.error().message, "/engine")
                          : fail(errc::device_unavailable, gpus.error().message, "/device");
  }
  // A survey that another process left does not show that this one has the library.
  if (const Result<> loaded = nvdec::load_decoder(); !loaded) {
    return fail(errc::engine_unavailable,
                "the nvidia engine needs the driver's video decoder, which a container gets with `video` in "
                "NVIDIA_DRIVER_CAPABILITIES: " +
                    loaded.error().message,
                "/engine");
  }
  if (gpus->size() > 1) {
    std::map<std::string, Bytes> free;
    for (const cuda::Gpu& gpu : *gpus) {
      free[gpu.uuid] = cuda::free_memory(gpu.uuid).value_or(gpu.memory);
    }
    std::ranges::sort(*gpus, [&](const cuda::Gpu& a, const cuda::Gpu& b) {
      return std::pair{free[b.uuid], a.ordinal} < std::pair{free[a.uuid], b.ordinal};
    });
  }
  return gpus;
}

Result<VideoDesign> on_first_of(const std::vector<cuda::Gpu>& gpus, const VideoRequest& request,
                                const VideoDesign& outlined) {
  Result<VideoDesign> made;
  for (const cuda::Gpu& gpu : gpus) {
    made = nvdec::survey(gpu).and_then(
        [&](const nvdec::Survey& survey) { return placed(outlined, request, gpu, survey); });
    if (made) {
      break;
    }
  }
  return made;
}

Result<VideoDesign> if_there_is_room(VideoDesign design) {
  Bytes needed;
  for (const Holding& overhead : design.overheads) {
    needed += overhead.domain.is_host() ? Bytes{} : overhead.bytes;
  }
  if (const Bytes free = cuda::free_memory(design.device).value_or(needed); free < needed) {
    return fail(errc::gpu_busy, fmt::format("it needs {} of the GPU, where other processes leave {}",
                                            to_string(needed), to_string(free)));
  }
  return design;
}

}  // namespace

Result<VideoDesign> design_on(const VideoRequest& request, const cuda::Gpu& gpu,
                              const nvdec::Survey& survey) {
  return outline(request).and_then(
      [&](VideoDesign made) { return placed(std::move(made), request, gpu, survey); });
}

Result<VideoDesign> design(const VideoRequest& request, const std::string& device) {
  return gpus_for(device).and_then([&](const std::vector<cuda::Gpu>& gpus) {
    return outline(request).and_then(
        [&](const VideoDesign& made) { return on_first_of(gpus, request, made); });
  });
}

Result<VideoDesign> design_if_faster(const VideoRequest& request) {
  return outline(request)
      .and_then([&](const VideoDesign& /*possible*/) -> Result<VideoDesign> {
        const bool halved = download_size(request).width < request.source.width;
        if (!is_faster(request.source, request.frames, halved, host::usable_cpus())) {
          return fail(errc::engine_unavailable, "it would not be clearly faster for this input");
        }
        return design(request, {});
      })
      .and_then(if_there_is_room);
}

}  // namespace tidepool::pipeline::nvidia
