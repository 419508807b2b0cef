#include "service/pipeline/backends/vaapi/gpu_stages.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/backends/common/cpu_stages.h"
#include "service/pipeline/backends/vaapi/deinterlacing.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/repairs.h"
#include "service/pipeline/backends/vaapi/standby.h"
#include "service/pipeline/backends/vaapi/trial.h"
#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline {
namespace {

/// Empty when the GPU can make the encoders' frames.
std::string obstacle_to(const VideoRequest& request, const Gpu& gpu, const std::string& decoder) {
  const VideoTrack& source = request.source;
  if (coding_of(source).crop != Crop{}) {
    return "it is the CPU that applies the container's crop";
  }
  if (coding_of(source).separate_alpha) {
    return "it is the CPU that decodes the alpha channel";
  }
  const bool plain = source.chroma == "4:2:0" && source.bit_depth <= 10;
  if (!plain || !accepts(decoder, coding_of(source).parsed_caps) ||
      !is_installed(gpu.element(source.interlaced ? "deinterlace" : "postproc"))) {
    return fmt::format("the GPU cannot decode {}{}-bit {} {} at {}x{}",
                       source.interlaced ? "interlaced " : "", source.bit_depth, source.chroma, source.codec,
                       source.width, source.height);
  }
  if (source.interlaced && !coding_of(source).interlaced_midway) {
    if (!best_deinterlacing(gpu.display, gpu.element("deinterlace"))) {
      return "this GPU's driver would deinterlace from one field, which halves the vertical detail";
    }
    if (coding_of(source).bottom_field_first) {
      return "GStreamer cannot tell the GPU's deinterlacer that the bottom field comes first";
    }
  }
  // Intel's video processor has a curve for HDR10 only, on some GPUs, and only with mastering metadata.
  const bool tone_maps = std::ranges::any_of(
      request.renditions, [&](const Rendition& rendition) { return request.tone_maps(rendition); });
  return tone_maps ? "it is the CPU that tone-maps HDR" : "";
}

void name_stage(GpuEncoder& encoder, const std::string& stage) {
  for (Need& need : encoder.needs) {
    need.stage = stage;
  }
  for (Holding& overhead : encoder.overheads) {
    overhead.stage = stage;
  }
}

bool runs_ahead(const VideoSettings& video) { return video.async_depth > 1U || video.lookahead > 0U; }

void add_deinterlacer(const VideoTrack& source, const Gpu& gpu, Bytes surface, PoolChain& pools,
                      VideoDesign& design) {
  ElementSpec deinterlacer{gpu.element("deinterlace")};
  deinterlacer.prepare = [source](GstElement* made) { keep_first_fields(made, source); };
  const auto method = best_deinterlacing(gpu.display, deinterlacer.factory);
  if (method) {
    deinterlacer.set("method", method->name);
  }
  // The element keeps its latest input too.
  const std::uint32_t kept = 1 + (method ? method->references : 0);
  pools.add_stage({deinterlacer}, surface, {Need{deinterlacer.factory, reason::references, kept}});
  design.overheads.push_back({gpu.domain, deinterlacer.factory, reason::driver, deinterlacer_bytes(surface)});
}

/// Few progressive streams turn interlaced, so the driver is asked for its methods only when one does.
ElementSpec standby_deinterlacer(const VideoTrack& source, const Gpu& gpu) {
  ElementSpec deinterlacer{gpu.element("deinterlace")};
  deinterlacer.prepare = [source, path = gpu.node.path, factory = deinterlacer.factory](GstElement* made) {
    const auto display = gst::VaDisplay::share(made, path);
    if (const auto method = display ? best_deinterlacing(*display, factory) : std::nullopt) {
      gst_util_set_object_arg(G_OBJECT(made), "method", method->name.c_str());
    }
    keep_first_fields(made, source);
  };
  return standby_for({deinterlacer}, "video/x-raw(ANY),interlace-mode=progressive");
}

PoolChain add_decode_chain(const VideoRequest& request, const Gpu& gpu, const std::string& decoder,
                           VideoDesign& design) {
  const VideoTrack& source = request.source;
  const Bytes decoded = gpu.surface_bytes(source.width, source.height, source.bit_depth);
  design.decode_chain.push_back({decoder, {}, ElementSpec::Role::decoder});
  // VP9 and AV1 can show a picture of a context that is gone, and iHD 23.1 crashes on a wait for such a one.
  const bool paced = std::ranges::any_of(design.branches, runs_ahead, &Branch::effective) &&
                     (source.codec == "h264" || source.codec == "hevc");
  if (paced) {
    design.decode_chain.back().prepare = pace_decoder;
  }
  std::uint32_t ahead = 2;
  for (const Branch& branch : design.branches) {
    ahead = std::max(
        ahead, *branch.effective.async_depth + *branch.effective.lookahead + *branch.effective.b_frames);
  }
  design.overheads.push_back(
      {gpu.domain, decoder, reason::driver, decoder_bytes(gpu, source, paced ? decoder_pace : ahead)});
  PoolChain pools{design, gpu.domain, decoded, {Need{decoder, reason::references, source.decoder_frames}}};
  if (source.interlaced) {
    add_deinterlacer(source, gpu, decoded, pools, design);
  } else {
    pools.add_passthrough({standby_deinterlacer(source, gpu)});
  }
  pools.fork(design.branches.size());
  return pools;
}

void add_branch(const VideoRequest& request, const Rendition& rendition, const Gpu& gpu, GpuEncoder& encoder,
                PoolChain pools, VideoDesign& design) {
  const VideoTrack& source = request.source;
  const Picture& picture = rendition.picture;
  std::vector<ElementSpec> converter{{gpu.element("postproc")},
                                     ElementSpec{"capsfilter"}.set("caps", surface_caps(picture))};
  if (source.orientation != Orientation::upright) {
    converter.front().set("video-direction", video_direction(source.orientation));
  }
  if (source.width == picture.width && source.height == picture.height &&
      source.bit_depth == picture.bit_depth && source.orientation == Orientation::upright &&
      source.pixel_aspect.numerator == source.pixel_aspect.denominator) {
    if ((encoder.allocates_on_demand || !runs_ahead(encoder.effective)) && design.branches.size() == 1) {
      // The decoder's pool is still growing when the encoder frees a surface of the same size, and takes it.
      std::erase_if(encoder.overheads,
                    [](const Holding& overhead) { return overhead.reason == reason::driver_cache; });
    }
    // An idle converter would take 14 MiB.
    pools.add_passthrough({standby_for(converter, surface_caps(picture))});
  } else {
    design.overheads.push_back({gpu.domain, request.stage_of(converter.front().factory, rendition),
                                reason::driver, converter_bytes(source)});
    pools.add_stage(converter, gpu.surface_bytes(picture.width, picture.height, picture.bit_depth));
  }
  pools.add_holders(encoder.needs);
}

/// An encoder that cannot fetch frames with the GPU's help has the CPU write into its surfaces.
void add_cpu_branch(CpuStages& stages, const Rendition& rendition, const Gpu& gpu, const GpuEncoder& encoder,
                    Branch& branch, VideoDesign& design) {
  const Picture& picture = rendition.picture;
  const Bytes surface = gpu.surface_bytes(picture.width, picture.height, picture.bit_depth);
  if (encoder.uploader) {
    stages.add_branch(rendition, {surface_format(picture.bit_depth), true}, branch);
    design.overheads.push_back(
        {gpu.domain, "upload", reason::driver, uploader_bytes + surface * (total_frames(encoder.needs) + 3)});
  } else {
    stages.add_branch(rendition,
                      {surface_format(picture.bit_depth), false, {{gpu.domain, surface, encoder.needs}}},
                      branch);
    design.overheads.push_back({gpu.domain, "upload", reason::driver, uploader_bytes + surface * 3});
    design.copies_slowly = true;
  }
}

}  // namespace

Result<VideoDesign> design_on_gpu(const VideoRequest& request, const Gpu& gpu,
                                  GpuEncoderFunction make_encoder) {
  VideoDesign design{.overheads = {{Domain::host(), "GPU driver", reason::driver, driver_host_bytes}},
                     .device = gpu.node.path};
  describe_driver(gpu, design);
  const std::string decoder = gpu.element(element_codec(request.source.codec) + "dec");
  const std::string obstacle = obstacle_to(request, gpu, decoder);
  std::vector<GpuEncoder> encoders;
  for (const Rendition& rendition : request.renditions) {
    auto encoder = make_encoder(gpu, rendition.picture, rendition.sized_settings());
    if (!encoder) {
      return fail(rendition.place.locate(std::move(encoder.error())));
    }
    if (!obstacle.empty() && encoder->uploader &&
        !try_out(gpu, {rendition.picture.bit_depth, {*encoder->uploader}, Trial::Source::system})) {
      return fail(errc::input_unsupported, obstacle + ", and the encoder takes no frames from the CPU",
                  "/input");
    }
    design.driver += encoder->runtime.empty() ? "" : ' ' + build_of_library(encoder->runtime);
    name_stage(*encoder, request.stage_of(encoder->element.factory, rendition));
    design.branches.push_back({{}, encoder->effective});
    encoders.push_back(std::move(*encoder));
  }
  if (obstacle.empty()) {
    const PoolChain decode_chain = add_decode_chain(request, gpu, decoder, design);
    for (std::size_t index = 0; index < encoders.size(); ++index) {
      add_branch(request, request.renditions[index], gpu, encoders[index],
                 decode_chain.branch(request, request.renditions[index], design.branches[index]), design);
    }
  } else {
    CpuStages stages{request, design};
    for (std::size_t index = 0; index < encoders.size(); ++index) {
      add_cpu_branch(stages, request.renditions[index], gpu, encoders[index], design.branches[index], design);
    }
    design.remark = "the CPU decodes, since " + obstacle;
  }
  for (std::size_t index = 0; index < encoders.size(); ++index) {
    design.branches[index].chain.push_back(std::move(encoders[index].element));
    design.overheads.insert(design.overheads.end(), encoders[index].overheads.begin(),
                            encoders[index].overheads.end());
  }
  return design;
}

}  // namespace tidepool::pipeline
