#include "service/pipeline/engines/software/software.h"

#include <algorithm>

#include <fmt/core.h>
#include <gst/video/video.h>

#include "pool/backends/host/pages.h"
#include "pool/backends/host/system.h"
#include "service/pipeline/engines/software/encoders.h"

namespace tidepool::pipeline::software {
namespace {

constexpr std::uint32_t most_decoder_threads = 8;
constexpr std::uint32_t queue_frames = 2;
constexpr std::uint32_t deinterlacer_frames = 2;

struct Frame {
  GstVideoFormat format;
  std::uint32_t width;
  std::uint32_t height;

  bool operator==(const Frame&) const = default;

  [[nodiscard]] Bytes bytes() const {
    GstVideoInfo info;
    return gst_video_info_set_format(&info, format, width, height) == FALSE
               ? Bytes::overflow()
               : host::Pages::cost(Bytes{info.size});
  }

  [[nodiscard]] std::string caps() const {
    return fmt::format("video/x-raw,format={},width={},height={}", gst_video_format_to_string(format), width,
                       height);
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
  return deep ? GST_VIDEO_FORMAT_I420_10LE : GST_VIDEO_FORMAT_I420;
}

/// Builds the chain stage by stage. A stage's pool is added when the next one is known, since that holds its
/// frames.
class ChainBuilder {
 public:
  ChainBuilder(VideoDesign& design, Frame frame, std::vector<Need> kept)
      : design_(design), producer_(design.chain.back().factory), frame_(frame), kept_(std::move(kept)) {}

  /// Adds a stage that writes frames of its own.
  void add(std::vector<ElementSpec> elements, Frame output, std::vector<Need> keeps = {}) {
    finish(std::move(keeps), {});
    producer_ = elements.front().factory;
    frame_ = output;
    design_.chain.insert(design_.chain.end(), elements.begin(), elements.end());
  }

  void convert(Frame output, const std::string& more_caps = {}) {
    std::vector<ElementSpec> elements{ElementSpec{"videoconvertscale"}
                                          .set("method", "catrom")
                                          .set("n-threads", std::min(host::usable_cpus(), 4U)),
                                      ElementSpec{"capsfilter"}.set("caps", output.caps() + more_caps)};
    if (output == frame_) {
      // It passes frames through, unless the stream changes midway.
      design_.chain.push_back(ElementSpec{"adaptivepool"}.set("upstream-frames", total_frames(kept_)));
      design_.chain.insert(design_.chain.end(), elements.begin(), elements.end());
    } else {
      add(std::move(elements), output);
    }
  }

  void finish(std::vector<Need> floor, std::vector<Need> headroom) {
    floor.insert(floor.end(), kept_.begin(), kept_.end());
    design_.add_pool(producer_, {Domain::host(), frame_.bytes(), std::move(floor), std::move(headroom)});
    design_.chain.back().set("upstream-frames", total_frames(std::exchange(kept_, {})));
  }

 private:
  VideoDesign& design_;
  std::string producer_;
  Frame frame_;
  /// What the present producer keeps of its own frames.
  std::vector<Need> kept_;
};

Result<ChainBuilder> start_with_decoder(const VideoTrack& source, VideoDesign& design) {
  const Frame frame{decoded_format(source), source.width, source.height};
  if (source.codec == "video/x-raw") {
    design.chain.push_back({"identity", {}, ElementSpec::Role::decoder});
    return ChainBuilder{design, frame, {}};
  }
  ElementSpec decoder{software_decoder_for(source.caps), {}, ElementSpec::Role::decoder};
  if (decoder.factory.empty()) {
    return fail(errc::input_unsupported, fmt::format("no decoder for {} video is installed", source.codec),
                "/input");
  }
  const std::uint32_t threads = std::min(host::usable_cpus(), most_decoder_threads);
  std::vector<Need> kept;
  if (decoder.factory.starts_with("avdec_")) {
    kept = {{decoder.factory, reason::references, source.decoder_frames},
            {decoder.factory, reason::threads, threads}};
    decoder.set("max-threads", threads).set("direct-rendering", "false");
  }
  // A decoder's pictures are padded and come with motion vectors, and each thread has two in hand.
  const Bytes picture = Frame{frame.format, frame.width + 128, frame.height + 128}.bytes() +
                        Bytes{frame.width} * frame.height / 2;
  design.overheads.push_back(
      {Domain::host(), decoder.factory, reason::codec, picture * (source.decoder_frames + 2 * threads + 1)});
  design.chain.push_back(std::move(decoder));
  return ChainBuilder{design, frame, std::move(kept)};
}

Result<Encoder> encoder_for(const VideoRequest& request) {
  if (request.settings.async_depth) {
    return refuse("async_depth", "the software engine has no async depth; its encoders take threads");
  }
  switch (request.settings.codec) {
    case Codec::h264:
      return x264(request);
    case Codec::hevc:
      return x265(request);
    default:
      return refuse("codec", fmt::format("the software engine encodes h264 and hevc, not {}",
                                         name_of(request.settings.codec)));
  }
}

}  // namespace

Result<VideoDesign> design(const VideoRequest& request) {
  const VideoTrack& source = request.source;
  const Picture& picture = request.picture;
  auto encoder = encoder_for(request);
  if (!encoder) {
    return fail(std::move(encoder.error()));
  }
  const Frame upright{picture.bit_depth > 8 ? GST_VIDEO_FORMAT_I420_10LE : GST_VIDEO_FORMAT_I420,
                      picture.width, picture.height};
  const std::string& factory = encoder->element.factory;
  if (is_installed(factory) && !accepts(factory, upright.caps())) {
    return refuse(picture.width < picture.height ? "width" : "height",
                  fmt::format("{} cannot encode {}x{} at {} bits", factory, picture.width, picture.height,
                              picture.bit_depth));
  }

  VideoDesign design{.effective = encoder->effective};
  auto started = start_with_decoder(source, design);
  if (!started) {
    return fail(std::move(started.error()));
  }
  ChainBuilder& chain = *started;
  if (source.interlaced) {
    // The deinterlacer takes 8-bit frames only. Its other methods add frames at the end of a stream.
    const Frame fields{GST_VIDEO_FORMAT_I420, source.width, source.height};
    chain.convert(fields);
    chain.add({ElementSpec{"deinterlace"}.set("method", "linear").set("fields", "top")}, fields,
              {Need{"deinterlace", reason::references, deinterlacer_frames}});
  }
  const bool on_side = turns_on_side(source.orientation);
  chain.convert(on_side ? Frame{upright.format, upright.height, upright.width} : upright,
                ",pixel-aspect-ratio=1/1");
  if (source.orientation != Orientation::upright) {
    chain.add({ElementSpec{"videoflip"}.set("video-direction", video_direction(source.orientation))},
              upright);
  }
  chain.finish(encoder->needs, {Need{"queue", reason::queue, queue_frames + 1}});
  design.chain.push_back(ElementSpec{"queue"}
                             .set("max-size-buffers", queue_frames)
                             .set("max-size-bytes", 0)
                             .set("max-size-time", 0));
  design.chain.push_back(encoder->element);
  design.overheads.push_back({Domain::host(), factory, reason::codec, encoder->own_bytes});
  return design;
}

}  // namespace tidepool::pipeline::software
