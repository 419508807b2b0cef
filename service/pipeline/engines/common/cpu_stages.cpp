#include "service/pipeline/engines/common/cpu_stages.h"

#include <algorithm>

#include <fmt/core.h>

#include "gst-plugin/lib/codecs/canvas.h"
#include "gst-plugin/lib/needs/producer.h"
#include "pool/backends/host/pages.h"
#include "pool/backends/host/system.h"
#include "service/pipeline/engines/common/decoder_memory.h"
#include "service/pipeline/engines/common/pool_chain.h"

namespace tidepool::pipeline {
namespace {

constexpr std::uint32_t most_decoder_threads = 8;
constexpr const char* lean_decoder = "leandec";
constexpr std::uint32_t queue_frames = 2;
constexpr std::uint32_t deinterlacer_frames = 2;

struct Frame {
  GstVideoFormat format;
  std::uint32_t width;
  std::uint32_t height;

  bool operator==(const Frame&) const = default;

  [[nodiscard]] Bytes bytes(bool padded = false) const {
    GstVideoInfo info;
    const bool valid = gst_video_info_set_format(&info, format, padded ? GST_ROUND_UP_64(width) : width,
                                                 padded ? GST_ROUND_UP_16(height) : height) != FALSE;
    return valid ? host::Pages::cost(Bytes{info.size}) : Bytes::overflow();
  }
};

/// A format as large as the one that the decoder will choose.
GstVideoFormat decoded_format(const VideoTrack& source) {
  const bool deep = source.bit_depth > 8;
  if (source.chroma == "4:4:4") {
    return deep ? GST_VIDEO_FORMAT_Y444_10LE : GST_VIDEO_FORMAT_Y444;
  }
  if (source.chroma == "4:2:2") {
    return deep ? GST_VIDEO_FORMAT_I422_10LE : GST_VIDEO_FORMAT_Y42B;
  }
  return planar_format(source.bit_depth);
}

/// What a decoder writes, and keeps of it.
struct Decoded {
  Bytes frame_bytes;
  std::vector<Need> kept;
};

Decoded add_lean_decoder(const VideoTrack& source, const Frame& frame, VideoDesign& design) {
  const std::uint32_t threads = gst::lean_decoder_threads(0, host::usable_cpus());
  design.chain.push_back(
      ElementSpec{lean_decoder, {}, ElementSpec::Role::decoder}.set("max-threads", threads));
  const Bytes tables = decoder_bytes(source.codec, frame.width, frame.height, source.bit_depth,
                                     source.decoder_frames, threads, source.smallest_block);
  // With more chroma there are up to twice the coefficients.
  const bool subsampled = frame.format == planar_format(source.bit_depth);
  design.overheads.push_back({Domain::host(), lean_decoder, reason::codec, tables * (subsampled ? 1 : 2)});
  const auto geometry_for =
      source.codec == "av1" ? codecs::Geometry::for_dav1d : codecs::Geometry::for_libavcodec;
  return {host::Pages::cost(geometry_for(frame.format, frame.width, frame.height).bytes()),
          {{lean_decoder, reason::references, source.decoder_frames},
           {lean_decoder, reason::threads, gst::lean_decoder_thread_frames(threads)}}};
}

/// For the rarer codecs. GStreamer's decoders draw in memory of their own, and copy each picture out.
Result<Decoded> add_stock_decoder(const VideoTrack& source, const Frame& frame, VideoDesign& design) {
  const bool raw = source.codec == "video/x-raw";
  ElementSpec decoder{raw ? "identity" : software_decoder_for(source.caps), {}, ElementSpec::Role::decoder};
  if (decoder.factory.empty()) {
    return fail(errc::input_unsupported, fmt::format("no decoder for {} video is installed", source.codec),
                "/input");
  }
  Decoded decoded{frame.bytes(), {}};
  const std::uint32_t threads = std::min(host::usable_cpus(), most_decoder_threads);
  if (decoder.factory.starts_with("avdec_")) {
    decoded.kept = {{decoder.factory, reason::references, source.decoder_frames},
                    {decoder.factory, reason::threads, threads}};
    decoder.set("direct-rendering", "false");
    // Those that cannot use threads have no such property.
    if (ElementSpec threaded = ElementSpec{decoder}.set("max-threads", threads); make_element(threaded)) {
      decoder = std::move(threaded);
    }
  }
  if (!raw) {
    // A decoder's pictures are padded and come with motion vectors, and each thread has two in hand.
    const Bytes picture = Frame{frame.format, frame.width + 128, frame.height + 128}.bytes() +
                          Bytes{frame.width} * frame.height / 2;
    design.overheads.push_back({Domain::host(), decoder.factory, reason::codec,
                                picture * (source.decoder_frames + 2 * threads + 1)});
  }
  design.chain.push_back(std::move(decoder));
  // It has work only for a format that our converter does not read, such as a palette.
  design.chain.push_back({"videoconvert"});
  return decoded;
}

std::vector<ElementSpec> converter(const Frame& frame, const char* more_caps) {
  return {ElementSpec{"leanconvert"},
          ElementSpec{"capsfilter"}.set("caps", fmt::format("video/x-raw,format={},width={},height={}{}",
                                                            gst_video_format_to_string(frame.format),
                                                            frame.width, frame.height, more_caps))};
}

}  // namespace

GstVideoFormat planar_format(std::uint32_t bit_depth) {
  return bit_depth > 8 ? GST_VIDEO_FORMAT_I420_10LE : GST_VIDEO_FORMAT_I420;
}

Result<> add_cpu_stages(const VideoRequest& request, const CpuFrames& wanted, VideoDesign& design) {
  const VideoTrack& source = request.source;
  const Picture& picture = request.picture;
  Frame frame{decoded_format(source), source.width, source.height};
  auto decoded = accepts(lean_decoder, source.caps) ? add_lean_decoder(source, frame, design)
                                                    : add_stock_decoder(source, frame, design);
  if (!decoded) {
    return fail(std::move(decoded.error()));
  }
  PoolChain pools{design, Domain::host(), decoded->frame_bytes, std::move(decoded->kept)};
  bool square = source.pixel_aspect.numerator == source.pixel_aspect.denominator;
  const auto convert = [&](const Frame& to, bool to_square) {
    const auto elements = converter(to, to_square ? ",pixel-aspect-ratio=1/1" : "");
    if (std::exchange(frame, to) == to && (square || !to_square)) {
      pools.add_passthrough(elements);
    } else {
      pools.add_stage(elements, to.bytes(wanted.padded));
    }
    square = square || to_square;
  };

  if (source.interlaced) {
    // The deinterlacer takes 8-bit frames only. Its other methods add frames at the end of a stream.
    convert({GST_VIDEO_FORMAT_I420, source.width, source.height}, false);
    pools.add_stage({ElementSpec{"deinterlace"}.set("method", "linear").set("fields", "top")},
                    frame.bytes(wanted.padded),
                    {Need{"deinterlace", reason::references, deinterlacer_frames}});
  }
  const Frame last{wanted.format, picture.width, picture.height};
  if (source.orientation != Orientation::upright) {
    const bool on_side = turns_on_side(source.orientation);
    convert({planar_format(picture.bit_depth), on_side ? last.height : last.width,
             on_side ? last.width : last.height},
            true);
    frame = {frame.format, last.width, last.height};
    pools.add_stage({ElementSpec{"videoflip"}.set("video-direction", video_direction(source.orientation))},
                    frame.bytes(wanted.padded));
  }
  convert(last, true);
  pools.finish(wanted.holds, {Need{"queue", reason::queue, queue_frames + 1}});
  design.chain.push_back(ElementSpec{"queue"}
                             .set("max-size-buffers", queue_frames)
                             .set("max-size-bytes", 0)
                             .set("max-size-time", 0));
  return {};
}

}  // namespace tidepool::pipeline
