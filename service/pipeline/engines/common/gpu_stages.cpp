#include "service/pipeline/engines/common/gpu_stages.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/pipeline/engines/common/cpu_stages.h"
#include "service/pipeline/engines/common/driver_memory.h"
#include "service/pipeline/engines/common/pool_chain.h"
#include "service/pipeline/engines/common/trial.h"
#include "service/pipeline/repairs.h"
#include "service/pipeline/standby.h"

namespace tidepool::pipeline {
namespace {

/// Empty when the GPU can decode the source and make it progressive.
std::string why_not_decodable(const VideoTrack& source, const Gpu& gpu, const std::string& decoder) {
  const bool plain = source.chroma == "4:2:0" && source.bit_depth <= 10;
  if (plain && accepts(decoder, source.caps) &&
      is_installed(gpu.element(source.interlaced ? "deinterlace" : "postproc"))) {
    return {};
  }
  return fmt::format("the GPU cannot decode {}{}-bit {} {} at {}x{}", source.interlaced ? "interlaced " : "",
                     source.bit_depth, source.chroma, source.codec, source.width, source.height);
}

void add_gpu_stages(const VideoRequest& request, const Gpu& gpu, const std::string& decoder,
                    const std::vector<Need>& encoder_needs, VideoDesign& design) {
  const VideoTrack& source = request.source;
  const Picture& picture = request.picture;
  const Bytes decoded = gpu.surface_bytes(source.width, source.height, source.bit_depth);
  design.chain.push_back({decoder, {}, ElementSpec::Role::decoder});
  const bool runs_ahead = design.effective.async_depth > 1U || design.effective.lookahead > 0U;
  // VP9 and AV1 can show a picture of a context that is gone, and iHD 23.1 crashes on a wait for such a one.
  const bool paced = runs_ahead && (source.codec == "h264" || source.codec == "hevc");
  if (paced) {
    design.chain.back().prepare = pace_decoder;
  }
  const VideoSettings& video = design.effective;
  const std::uint32_t ahead =
      paced ? decoder_pace : std::max(2U, *video.async_depth + *video.lookahead + *video.b_frames);
  design.overheads.push_back({gpu.domain, decoder, reason::driver, decoder_bytes(gpu, source, ahead)});
  PoolChain pools{design, gpu.domain, decoded, {Need{decoder, reason::references, source.decoder_frames}}};

  if (source.interlaced) {
    ElementSpec deinterlacer{gpu.element("deinterlace")};
    deinterlacer.prepare = [rate = picture.frame_rate](GstElement* made) { keep_first_fields(made, rate); };
    pools.add_stage({deinterlacer}, decoded, {Need{gpu.element("deinterlace"), reason::references, 1}});
    design.overheads.push_back(
        {gpu.domain, gpu.element("deinterlace"), reason::driver, deinterlacer_bytes(decoded)});
  }
  std::vector<ElementSpec> converter{{gpu.element("postproc")},
                                     ElementSpec{"capsfilter"}.set("caps", surface_caps(picture))};
  if (source.orientation != Orientation::upright) {
    converter.front().set("video-direction", video_direction(source.orientation));
  }
  if (source.width == picture.width && source.height == picture.height &&
      source.bit_depth == picture.bit_depth && source.orientation == Orientation::upright &&
      source.pixel_aspect.numerator == source.pixel_aspect.denominator) {
    if (!runs_ahead) {
      // The decoder's pool is still growing when the encoder frees a surface of the same size, and takes it.
      std::erase_if(design.overheads,
                    [](const Overhead& overhead) { return overhead.reason == reason::driver_cache; });
    }
    // An idle converter would take 14 MiB.
    pools.add_passthrough({ElementSpec{"identity"}});
    design.chain.back().prepare = [converter, caps = surface_caps(picture)](GstElement* made) {
      stand_by(made, caps, converter);
    };
  } else {
    design.overheads.push_back(
        {gpu.domain, converter.front().factory, reason::driver, converter_bytes(source)});
    pools.add_stage(converter, gpu.surface_bytes(picture.width, picture.height, picture.bit_depth));
  }
  pools.finish(encoder_needs, {});
}

}  // namespace

Result<VideoDesign> design_on_gpu(const VideoRequest& request, const Gpu& gpu, GpuEncoder encoder) {
  const Picture& picture = request.picture;
  VideoDesign design{
      .overheads = std::move(encoder.overheads), .effective = encoder.effective, .device = gpu.node.path};
  design.overheads.push_back({Domain::host(), "GPU driver", reason::driver, driver_host_bytes});
  const std::string decoder = gpu.element(element_codec(request.source.codec) + "dec");
  const std::string obstacle = why_not_decodable(request.source, gpu, decoder);
  if (obstacle.empty()) {
    add_gpu_stages(request, gpu, decoder, encoder.needs, design);
  } else if (encoder.uploader &&
             try_out(gpu, {picture.bit_depth, {*encoder.uploader}, Trial::Source::system})) {
    if (auto added = add_cpu_stages(request, {surface_format(picture.bit_depth), {}, true}, design); !added) {
      return fail(std::move(added.error()));
    }
    const Bytes surface = gpu.surface_bytes(picture.width, picture.height, picture.bit_depth);
    design.overheads.push_back(
        {gpu.domain, "upload", reason::driver, uploader_bytes + surface * (total_frames(encoder.needs) + 3)});
    design.remark = "the CPU decodes, since " + obstacle;
  } else {
    return fail(errc::input_unsupported, obstacle, "/input");
  }
  design.chain.push_back(std::move(encoder.element));
  return design;
}

}  // namespace tidepool::pipeline
