#include "service/pipeline/engines/va/va.h"

#include <array>
#include <cmath>

#include <fmt/core.h>

#include "gst-plugin/lib/introspect.h"
#include "gst-plugin/lib/memory/va.h"
#include "pool/backends/drm/render_node.h"

namespace tidepool::pipeline::va {
namespace {

constexpr std::uint32_t default_references = 3;

GstVideoFormat surface_format(std::uint32_t bit_depth) {
  return bit_depth > 8 ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12;
}

std::string element_codec(std::string_view codec) { return std::string{codec == "hevc" ? "h265" : codec}; }

std::string caps_of(const Picture& picture) {
  return fmt::format("video/x-raw(memory:VAMemory),format={},width={},height={},pixel-aspect-ratio=1/1",
                     gst_video_format_to_string(surface_format(picture.bit_depth)), picture.width,
                     picture.height);
}

Result<ElementSpec> decoder_for(const VideoTrack& source) {
  const std::string factory = fmt::format("va{}dec", element_codec(source.codec));
  if (source.chroma != "4:2:0" || source.bit_depth > 10 || source.interlaced ||
      !accepts(factory, source.caps)) {
    return fail(errc::input_unsupported,
                fmt::format("the va engine cannot decode {}{}-bit {} {} at {}x{} on this GPU",
                            source.interlaced ? "interlaced " : "", source.bit_depth, source.chroma,
                            source.codec, source.width, source.height),
                "/input");
  }
  return ElementSpec{factory, {}, ElementSpec::Role::decoder};
}

Result<> check_settings(const VideoSettings& video) {
  if (video.codec != Codec::h264 && video.codec != Codec::hevc) {
    return refuse("codec", fmt::format("the va engine encodes h264 and hevc, not {}", name_of(video.codec)));
  }
  if (video.lookahead.value_or(0) > 0) {
    return refuse("lookahead", "the va engine has no lookahead");
  }
  if (video.async_depth.value_or(1) > 1) {
    return refuse("async_depth", "the va engine encodes one frame at a time");
  }
  if (video.threads) {
    return refuse("threads", "the va engine encodes on the GPU, and has no threads to set");
  }
  if (video.quality && *video.quality != std::floor(*video.quality)) {
    return refuse("quality",
                  fmt::format("the va engine takes a whole number for quality, not {}", *video.quality));
  }
  return {};
}

/// From 7, the fastest, to 1.
std::uint32_t target_usage(Speed speed) {
  constexpr std::array<std::uint32_t, 10> usages{7, 7, 7, 6, 5, 4, 3, 2, 1, 1};
  return usages.at(static_cast<std::size_t>(speed));
}

/// Fills in the defaults of `video`.
Result<ElementSpec> encoder_for(const Picture& picture, VideoSettings& video) {
  const std::string codec = element_codec(name_of(video.codec));
  ElementSpec encoder{fmt::format("va{}enc", codec), {}, ElementSpec::Role::encoder};
  if (!accepts(encoder.factory, caps_of(picture))) {
    encoder.factory = fmt::format("va{}lpenc", codec);
  }
  if (!accepts(encoder.factory, caps_of(picture))) {
    return refuse("codec", fmt::format("this GPU cannot encode {}-bit {} at {}x{}", picture.bit_depth,
                                       name_of(video.codec), picture.width, picture.height));
  }
  video.lookahead = 0;
  video.async_depth = 1;
  video.speed = video.speed.value_or(Speed::medium);
  video.b_frames = video.b_frames.value_or(0);
  video.ref_frames = video.ref_frames.value_or(default_references);
  encoder.set("target-usage", target_usage(*video.speed), "speed")
      .set("b-frames", *video.b_frames, "b_frames")
      .set("ref-frames", *video.ref_frames, "ref_frames");
  if (video.keyframe_interval) {
    encoder.set("key-int-max", *video.keyframe_interval, "keyframe_interval");
  }
  if (video.bitrate_kbps) {
    encoder.set("rate-control", "cbr", "bitrate_kbps").set("bitrate", *video.bitrate_kbps, "bitrate_kbps");
  } else {
    // The encoders' own default quantiser.
    video.quality = video.quality.value_or(26);
    encoder.set("rate-control", "cqp", "quality");
    for (const char* quantiser : {"qpi", "qpp", "qpb"}) {
      encoder.set(quantiser, static_cast<std::uint64_t>(*video.quality), "quality");
    }
  }
  return encoder;
}

/// What the driver allocates besides the pooled surfaces, measured with Intel's iHD.
std::vector<Overhead> overheads_of(const VideoRequest& request, const VideoDesign& design,
                                   const Domain& gpu) {
  const Picture& picture = request.picture;
  const Bytes input = gst::va_surface_bytes(surface_format(request.source.bit_depth), request.source.width,
                                            request.source.height, gpu);
  const Bytes output =
      gst::va_surface_bytes(surface_format(picture.bit_depth), picture.width, picture.height, gpu);
  const std::string encoder = design.factory_in(ElementSpec::Role::encoder);
  const std::uint32_t pictures = *design.effective.ref_frames + *design.effective.b_frames + 1;
  return {
      {gpu, design.factory_in(ElementSpec::Role::decoder), reason::driver, mib(32) + input},
      {gpu, encoder, reason::codec, output * 5 / 2 * pictures},
      {gpu, encoder, reason::driver, mib(48) + output * 2},
      {Domain::host(), "VA driver", reason::driver, mib(64)},
  };
}

}  // namespace

Result<VideoDesign> design(const VideoRequest& request) {
  const VideoTrack& source = request.source;
  const Picture& picture = request.picture;
  const auto converter = make_element({"vapostproc"});
  if (!converter) {
    return fail(errc::engine_unavailable, "no GPU with a VA driver was found", "/engine");
  }
  VideoDesign design{.effective = request.sized_settings()};
  const auto decoder = check_settings(request.settings).and_then([&] { return decoder_for(source); });
  const auto encoder =
      decoder.and_then([&](const auto& /*decoder*/) { return encoder_for(picture, design.effective); });
  if (!encoder) {
    return fail(encoder.error());
  }
  const auto instance = make_element(*encoder);
  if (!instance) {
    return fail(instance.error());
  }
  // It names its device only once it has opened it.
gst_element_set_state(instance->get(), GST_STATE_READY);
design.device = gst::text_property(instance->get(), "device-path");
gst_element_set_state(instance->get(), GST_STATE_NULL);
  const Domain gpu = drm::domain_of(design.device);

  PoolNeeds decoded{gpu,
                    gst::va_surface_bytes(surface_format(source.bit_depth), source.width, source.height, gpu),
                    {Need{decoder->factory, reason::references, source.decoder_frames}}};
  const std::vector<Need> encoder_needs{{encoder->factory, reason::references, *design.effective.ref_frames},
                                        {encoder->factory, reason::reordering, *design.effective.b_frames}};
  const bool converts = source.width != picture.width || source.height != picture.height ||
                        source.bit_depth != picture.bit_depth || source.orientation != Orientation::upright;
  if (!converts) {
    decoded.floor.insert(decoded.floor.end(), encoder_needs.begin(), encoder_needs.end());
  }

  design.chain = {*decoder};
  design.add_pool(decoder->factory, std::move(decoded));
  design.chain.back().set("upstream-frames", source.decoder_frames);
  // Where nothing changes the converter passes frames through, unless the stream changes midway.
  design.chain.push_back({"vapostproc"});
  if (source.orientation != Orientation::upright) {
    design.chain.back().set("video-direction", video_direction(source.orientation));
  }
  design.chain.push_back(ElementSpec{"capsfilter"}.set("caps", caps_of(picture)));
  if (converts) {
    design.add_pool(
        "vapostproc",
        {gpu, gst::va_surface_bytes(surface_format(picture.bit_depth), picture.width, picture.height, gpu),
         encoder_needs});
  } else {
    design.chain.push_back(ElementSpec{"adaptivepool"}.set("upstream-frames", source.decoder_frames));
  }
  design.chain.push_back(*encoder);
  design.overheads = overheads_of(request, design, gpu);
  return design;
}

}  // namespace tidepool::pipeline::va
