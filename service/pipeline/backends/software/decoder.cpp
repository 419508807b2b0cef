#include "gst-plugin/support/decoder_needs.h"
#include "gst-plugin/support/frame_geometry.h"
#include "service/pipeline/backends/software/memory_model.h"
#include "service/pipeline/backends/software/software.h"
#include "service/pipeline/graph/workarounds.h"

namespace tidepool::pipeline::software {
namespace {

constexpr const char* decoder_factory = "leandec";

/// A pixel format whose frames are as large as those that the decoder will choose.
GstVideoFormat decoded_pixels(const VideoTrack& source) {
  const auto by_depth = [&](GstVideoFormat eight, GstVideoFormat ten, GstVideoFormat twelve) {
    return source.bit_depth <= 8 ? eight : source.bit_depth <= 10 ? ten : twelve;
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

/// The memory of a decoder that draws into pictures of its own, which are then copied into the pool.
Bytes private_picture_bytes(const VideoTrack& source, const PooledFrames& output, std::uint32_t threads) {
  // libvpx decodes the alpha channel as a second video, and gives the pictures of both videos wide borders.
  // Other decoders' pictures may carry alpha or motion vectors.
  constexpr std::uint32_t borders = 320;
  const FrameFormat bordered{output.format.pixels, source.width + borders, source.height + borders};
  const Bytes picture = coding_of(source).separate_alpha
                            ? bordered.host_bytes() * 3
                            : output.bytes * (source.chroma == "4:4:4" ? 5 : 3) / 2;
  // Each thread holds two pictures and their packets, which for some of these codecs are just as large.
  return picture * (source.decoder_frames + 2 * threads + 1);
}

}  // namespace

Footprint decoder_footprint(std::string_view codec, std::uint32_t width, std::uint32_t height,
                            std::uint32_t bit_depth, std::uint32_t pictures, std::uint32_t threads,
                            std::uint32_t smallest_block) {
  const double area = (width + 32.0) * (height + 32.0);
  // With frame threads, each stores its frame's coefficients between parsing and reconstruction.
  const double coefficients = threads > 1 ? threads * area * (bit_depth > 8 ? 2 : 1) : 0;
  return {codec,
          {{"fixed", mebibyte},
           {"motion vectors", (pictures + 2 * threads) * area * 64 / (smallest_block * smallest_block)},
           {"picture tables", area},
           {"thread tables", threads * area},
           {"coefficients", coefficients},
           {"threads", threads * mebibyte}}};
}

bool decoding_fills_two_cpus(const VideoRequest& request) {
  std::uint64_t encoded = 0;
  for (const Rendition& rendition : request.renditions) {
    encoded += rendition.images ? 0 : std::uint64_t{rendition.picture.width} * rendition.picture.height;
  }
  // The codecs keep their threads if the stream's size changes midway, so the probed size decides.
  auto width = static_cast<gint>(request.source.width);
  auto height = static_cast<gint>(request.source.height);
  const auto probed = gst::adopt(gst_caps_from_string(coding_of(request.source).parsed_caps.c_str()));
  if (probed && gst_caps_get_size(probed.get()) > 0) {
    const GstStructure* fields = gst_caps_get_structure(probed.get(), 0);
    gst_structure_get_int(fields, "width", &width);
    gst_structure_get_int(fields, "height", &height);
  }
  return request.cpus == 2 && 2 * encoded <= static_cast<std::uint64_t>(width) * height;
}

Result<DecoderStage> SoftwareDecoder::plan(const VideoRequest& request,
                                           std::span<const EncoderStage> /*encoders*/) const {
  const VideoTrack& source = request.source;
  const Coding& coding = coding_of(source);
  const std::uint32_t threads = gst::lean_decoder_threads(0, request.cpus);
  const GstVideoFormat pixels = decoded_pixels(source);
  const auto geometry_for =
      source.codec == "av1" ? codecs::FrameGeometry::for_dav1d : codecs::FrameGeometry::for_libavcodec;
  DecoderStage stage{ElementSpec{decoder_factory}.set("max-threads", threads),
                     {{pixels, source.width, source.height},
                      Domain::host(),
                      host::Pages::cost(geometry_for(pixels, source.width, source.height).bytes())}};
  if (source.interlaced) {
    stage.element.prepare = announce_interlacing;
  }
  if (coding.copied) {
    stage.overheads.push_back({.stage = decoder_factory,
                               .reason = reason::codec,
                               .bytes = private_picture_bytes(source, stage.output, threads),
                               .follows_data = true});
    return stage;
  }

  // Each frame thread holds pictures and tables of its own. Two threads can share the wavefronts of one
  // picture instead, if the encoder uses the time in which they wait for each other.
  constexpr std::uint32_t enough_wavefronts = 16;
  const bool shares_pictures =
      threads == 2 && coding.wavefronts >= enough_wavefronts && !decoding_fills_two_cpus(request);
  stage.element.set("slice-threads", shares_pictures ? "true" : "false");
  const std::uint32_t pictures = source.decoder_frames + coding.extra_references;
  const Bytes tables =
      predict(decoder_footprint(source.codec, source.width, source.height, source.bit_depth, pictures,
                                shares_pictures ? 1 : threads, coding.smallest_block));
  // The model is of 4:2:0. Other chroma formats have up to twice as many coefficients.
  stage.overheads.push_back(
      {Domain::host(), decoder_factory, reason::codec, tables * (source.chroma == "4:2:0" ? 1 : 2)});
  // For MPEG-1 and MPEG-2, libavcodec's threads decode slices of one picture.
  const std::uint32_t frame_threads =
      shares_pictures || source.codec == "mpeg1" || source.codec == "mpeg2" ? 1 : threads;
  stage.holds = {{decoder_factory, reason::references, pictures},
                 {decoder_factory, reason::threads, gst::lean_decoder_thread_frames(frame_threads)}};
  return stage;
}

}  // namespace tidepool::pipeline::software
