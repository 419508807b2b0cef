#include "service/pipeline/backends/common/cpu_stages.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "gst-plugin/codecs/lean/canvas.h"
#include "gst-plugin/codecs/lean/deinterlacer.h"
#include "gst-plugin/codecs/lean/filter_graph.h"
#include "gst-plugin/codecs/lean/tone_mapper.h"
#include "gst-plugin/pool/needs/producer.h"
#include "pool/backends/host/pages.h"
#include "pool/backends/host/system.h"
#include "service/pipeline/backends/common/decoder_memory.h"
#include "service/pipeline/graph/repairs.h"
#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline {
namespace {

constexpr const char* cpu_decoder = "leandec";
constexpr const char* cpu_deinterlacer = "leandeinterlace";
constexpr const char* tone_mapper = "leantonemap";
constexpr std::uint32_t queue_frames = 2;

/// In a format as large as the one that the decoder will choose.
CpuFrame decoded_frame(const VideoTrack& source) {
  const auto by_depth = [&](GstVideoFormat eight, GstVideoFormat ten, GstVideoFormat twelve) {
    return CpuFrame{source.bit_depth <= 8    ? eight
                    : source.bit_depth <= 10 ? ten
                                             : twelve,
                    source.width, source.height};
  };
  if (source.chroma == "4:4:4") {
    return by_depth(GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_Y444_10LE, GST_VIDEO_FORMAT_Y444_12LE);
  }
  if (source.chroma == "4:2:2") {
    return by_depth(GST_VIDEO_FORMAT_Y42B, GST_VIDEO_FORMAT_I422_10LE, GST_VIDEO_FORMAT_I422_12LE);
  }
  return by_depth(source.chroma == "4:0:0" ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_I420,
                  GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_I420_12LE);
}

PoolChain add_decoder(const VideoTrack& source, VideoDesign& design) {
  const CpuFrame frame = decoded_frame(source);
  const std::uint32_t threads = gst::lean_decoder_threads(0, host::usable_cpus());
  design.decode_chain.push_back(
      ElementSpec{cpu_decoder, {}, ElementSpec::Role::decoder}.set("max-threads", threads));
  if (source.interlaced) {
    design.decode_chain.back().prepare = announce_interlacing;
  }
  const Coding& coding = coding_of(source);
  const auto geometry_for =
      source.codec == "av1" ? codecs::Geometry::for_dav1d : codecs::Geometry::for_libavcodec;
  const Bytes canvas = host::Pages::cost(geometry_for(frame.format, frame.width, frame.height).bytes());
  if (coding.copied) {
    // Its own pictures may have alpha or motion vectors too. Each thread has two in hand, and their packets,
    // which for some of these codecs are as large.
    // libvpx decodes the alpha channel as a second video, and gives the pictures of both wide borders.
    constexpr std::uint32_t borders = 320;
    const Bytes picture =
        coding.separate_alpha
            ? CpuFrame{frame.format, frame.width + borders, frame.height + borders}.bytes() * 3
            : canvas * (source.chroma == "4:4:4" ? 5 : 3) / 2;
    design.overheads.push_back({.stage = cpu_decoder,
                                .reason = reason::codec,
                                .bytes = picture * (source.decoder_frames + 2 * threads + 1),
                                .follows_data = true});
    return {design, Domain::host(), canvas, {}};
  }
  const std::uint32_t pictures = source.decoder_frames + coding.extra_references;
  const Bytes tables = decoder_bytes(source.codec, frame.width, frame.height, source.bit_depth, pictures,
                                     threads, coding.smallest_block);
  // With more chroma there are up to twice the coefficients.
  design.overheads.push_back(
      {Domain::host(), cpu_decoder, reason::codec, tables * (source.chroma == "4:2:0" ? 1 : 2)});
  // libavcodec's threads for these two share one picture, by slices.
  const std::uint32_t frame_threads = source.codec == "mpeg1" || source.codec == "mpeg2" ? 1 : threads;
  return {design,
          Domain::host(),
          canvas,
          {{cpu_decoder, reason::references, pictures},
           {cpu_decoder, reason::threads, gst::lean_decoder_thread_frames(frame_threads)}}};
}

/// The last one keeps the first frame's colour, since a change would start the encoder anew.
std::vector<ElementSpec> converter(const CpuFrame& frame, bool last, const Crop& crop) {
  return {ElementSpec{"leanconvert"}
              .set("keep-colour", last ? "true" : "false")
              .set("crop-left", crop.left)
              .set("crop-top", crop.top)
              .set("crop-right", crop.right)
              .set("crop-bottom", crop.bottom),
          ElementSpec{"capsfilter"}.set(
              "caps", fmt::format("video/x-raw,format={},width={},height={},pixel-aspect-ratio=1/1",
                                  gst_video_format_to_string(frame.format), frame.width, frame.height))};
}

}  // namespace

Bytes CpuFrame::bytes(bool padded) const {
  GstVideoInfo info;
  const bool valid = gst_video_info_set_format(&info, format, padded ? GST_ROUND_UP_64(width) : width,
                                               padded ? GST_ROUND_UP_16(height) : height) != FALSE;
  return valid ? host::Pages::cost(Bytes{info.size}) : Bytes::overflow();
}

GstVideoFormat planar_format(std::uint32_t bit_depth) {
  return bit_depth > 8 ? GST_VIDEO_FORMAT_I420_10LE : GST_VIDEO_FORMAT_I420;
}

CpuStages::CpuStages(const VideoRequest& request, VideoDesign& design)
    : request_(request),
      design_(design),
      decode_chain_(add_decoder(request.source, design)),
      frame_(decoded_frame(request.source)) {
  end_decode_chain();
}

CpuStages::CpuStages(const VideoRequest& request, VideoDesign& design, const CpuFrame& downloaded, Bytes cost)
    : request_(request),
      design_(design),
      decode_chain_(design, Domain::host(), cost, {}),
      frame_(downloaded) {
  // The deinterlacer takes fields only in planar frames, and the converter works only when it must.
  if (request.source.interlaced) {
    frame_.format = planar_format(request.source.bit_depth);
    decode_chain_.add_stage({{"leanconvert"}}, frame_.bytes());
  } else {
    decode_chain_.add_passthrough({{"leanconvert"}});
  }
  end_decode_chain();
}

void CpuStages::end_decode_chain() {
  if (request_.source.interlaced) {
    decode_chain_.add_stage({{cpu_deinterlacer}}, frame_.bytes(),
                            {{cpu_deinterlacer, reason::references, codecs::deinterlacer_held_frames}});
    design_.overheads.push_back({Domain::host(), cpu_deinterlacer, reason::codec,
                                 frame_.bytes(true) * codecs::deinterlacer_own_frames,
                                 codecs::deinterlacer_own_frames});
    count_filter_library();
  } else {
    decode_chain_.add_passthrough({{cpu_deinterlacer}});
  }
  decode_chain_.fork(request_.renditions.size());
}

void CpuStages::count_filter_library() {
  if (!std::exchange(counted_filters_, true)) {
    design_.overheads.push_back(
        {Domain::host(), "libavfilter", reason::process, codecs::filter_library_bytes});
  }
}

void CpuStages::add_branch(const Rendition& rendition, const CpuFrames& wanted, Branch& branch) {
  const VideoTrack& source = request_.source;
  const Picture& picture = rendition.picture;
  PoolChain pools = decode_chain_.branch(request_, rendition, branch);
  CpuFrame frame = frame_;
  bool square = source.pixel_aspect.numerator == source.pixel_aspect.denominator;
  Crop crop = coding_of(source).crop;
  const auto convert = [&](const CpuFrame& to, bool last) {
    const bool idle = std::exchange(frame, to) == to && square && crop == Crop{};
    const std::vector<ElementSpec> elements = converter(to, last, std::exchange(crop, {}));
    square = true;
    if (last && wanted.surfaces) {
      pools.add_stage(elements, wanted.surfaces->bytes, {}, wanted.surfaces->domain);
    } else if (idle) {
      pools.add_passthrough(elements);
    } else {
      pools.add_stage(elements, to.bytes(last && wanted.padded));
    }
  };

  // The rest is done at the output's size, which is usually the smaller.
  const bool on_side = turns_on_side(source.orientation);
  const auto unturned = [&](std::uint32_t bit_depth) {
    return CpuFrame{planar_format(bit_depth), on_side ? picture.height : picture.width,
                    on_side ? picture.width : picture.height};
  };
  if (request_.tone_maps(rendition)) {
    convert(unturned(10), false);
    frame = unturned(8);
    pools.add_stage({{tone_mapper}}, frame.bytes());
    design_.overheads.push_back({Domain::host(), request_.stage_of(tone_mapper, rendition), reason::codec,
                                 codecs::tone_mapper_bytes});
    count_filter_library();
  } else if (source.orientation != Orientation::upright) {
    convert(unturned(picture.bit_depth), false);
  }
  if (source.orientation != Orientation::upright) {
    frame = {frame.format, picture.width, picture.height};
    pools.add_stage({ElementSpec{"videoflip"}.set("video-direction", video_direction(source.orientation))},
                    frame.bytes());
  }
  convert({wanted.format, picture.width, picture.height}, true);
  pools.add_holders(wanted.surfaces ? wanted.surfaces->holds : std::vector<Need>{},
                    {Need{"queue", reason::queue, queue_frames + 1}});
  branch.chain.push_back(ElementSpec{"queue"}
                             .set("max-size-buffers", queue_frames)
                             .set("max-size-bytes", 0)
                             .set("max-size-time", 0));
}

}  // namespace tidepool::pipeline
