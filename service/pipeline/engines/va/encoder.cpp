#include <array>

#include <fmt/core.h>

#include "gst-plugin/lib/introspect.h"
#include "service/pipeline/engines/common/driver_memory.h"
#include "service/pipeline/engines/common/remembered.h"
#include "service/pipeline/engines/va/va.h"
#include "service/pipeline/graph.h"
#include "service/pipeline/meter.h"

namespace tidepool::pipeline::va {
namespace {

constexpr std::uint32_t default_references = 3;
constexpr std::uint32_t default_quantiser = 26;
constexpr std::uint32_t trial_frames = 2;

struct Structure {
  std::uint32_t b_frames = 0;
  std::uint32_t ref_frames = 0;
};

/// The encoders lower what the driver lacks to what it has, and say so only in their properties, once they
/// run.
Result<Structure> try_out(const ElementSpec& encoder, std::uint32_t bit_depth) {
  Meter coded;
  const Graph graph;
  const std::array chain{ElementSpec{"videotestsrc"}.set("num-buffers", trial_frames).set("pattern", "black"),
                         ElementSpec{"capsfilter"}.set(
                             "caps", fmt::format("video/x-raw,format={},width=256,height=256",
                                                 gst_video_format_to_string(surface_format(bit_depth)))),
                         encoder, ElementSpec{"fakesink"}};
  const auto elements = graph.add(chain);
  if (!elements) {
    return fail(elements.error());
  }
  GstElement* instance = elements->at(2);
  coded.watch(instance, "src");
  graph.play();
  gst::Owned<GstMessage> end;
  do {
    end = graph.next_message(std::chrono::seconds{30});
  } while (end && GST_MESSAGE_TYPE(end.get()) == GST_MESSAGE_WARNING);
  if (coded.buffers() != trial_frames) {
    return refuse("codec", fmt::format("{} failed a trial on this GPU with these settings", encoder.factory));
  }
  return Structure{gst::count_property(instance, "b-frames"), gst::count_property(instance, "ref-frames")};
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
  return check_gpu_settings(video);
}

Result<ElementSpec> choose_element(const Gpu& gpu, const Picture& picture, VideoSettings& video) {
  for (const bool low_power : {false, true}) {
    const std::string factory =
        gpu.element(element_codec(name_of(video.codec)) + (low_power ? "lpenc" : "enc"));
    if (video.low_power.value_or(low_power) == low_power && accepts(factory, surface_caps(picture))) {
      video.low_power = low_power;
      return ElementSpec{factory, {}, ElementSpec::Role::encoder};
    }
  }
  const char* mode =
      !video.low_power ? "" : (*video.low_power ? " in low-power mode" : " outside low-power mode");
  return refuse(video.low_power ? "low_power" : "codec",
                fmt::format("the GPU cannot encode {}-bit {} at {}x{}{}", picture.bit_depth,
                            name_of(video.codec), picture.width, picture.height, mode));
}

Result<> set_rate(ElementSpec& element, VideoSettings& video) {
  if (!video.bitrate_kbps) {
    video.quality = video.quality.value_or(default_quantiser);
    element.set("rate-control", "cqp", "quality");
    for (const char* quantiser : {"qpi", "qpp", "qpb"}) {
      element.set(quantiser, static_cast<std::uint64_t>(*video.quality), "quality");
    }
    return {};
  }
  video.rate_control = video.rate_control.value_or(RateControl::vbr);
  element.set("rate-control", std::string{name_of(*video.rate_control)}, "rate_control")
      .set("bitrate", *video.bitrate_kbps, "bitrate_kbps");
  if (video.max_bitrate_kbps) {
    // The ceiling is given as the average's share of it, which is rounded up here so that it is never passed.
    const std::uint64_t percentage =
        (std::uint64_t{*video.bitrate_kbps} * 100 + *video.max_bitrate_kbps - 1) / *video.max_bitrate_kbps;
    if (percentage < 50) {
      return refuse("max_bitrate_kbps", "the va engine takes a ceiling of at most twice the bitrate");
    }
    element.set("target-percentage", percentage, "max_bitrate_kbps");
  }
  return {};
}

}  // namespace

Result<GpuEncoder> encoder(const Gpu& gpu, const Picture& picture, const VideoSettings& settings) {
  VideoSettings video = settings;
  auto element = check_settings(video).and_then([&] { return choose_element(gpu, picture, video); });
  if (const auto rated = element.and_then([&](ElementSpec& spec) { return set_rate(spec, video); }); !rated) {
    return fail(rated.error());
  }
  video.lookahead = 0;
  video.async_depth = 1;
  video.speed = video.speed.value_or(Speed::medium);
  video.keyframe_interval = video.keyframe_interval.value_or(default_keyframe_interval);
  element->set("target-usage", target_usage(*video.speed), "speed")
      .set("key-int-max", *video.keyframe_interval, "keyframe_interval")
      .set("b-frames", video.b_frames.value_or(0), "b_frames")
      .set("ref-frames", video.ref_frames.value_or(default_references), "ref_frames");

  std::string key = fmt::format("{} {}", element->factory, picture.bit_depth);
  for (const auto& property : element->properties) {
    key += fmt::format(" {}={}", property.name, property.value);
  }
  static Remembered<std::string, Structure> trials;
  const auto got = trials.get(key, [&] { return try_out(*element, picture.bit_depth); });
  if (!got) {
    return fail(got.error());
  }
  for (const auto& [name, asked, value] : {std::tuple{"b_frames", video.b_frames, got->b_frames},
                                           std::tuple{"ref_frames", video.ref_frames, got->ref_frames}}) {
    if (asked.value_or(value) != value) {
      return refuse(name, fmt::format("{} does not take {} {} with these settings; it would use {}",
                                      element->factory, name, *asked, value));
    }
  }
  video.b_frames = got->b_frames;
  video.ref_frames = got->ref_frames;
  const std::string& stage = element->factory;
  return GpuEncoder{
      *element,
      video,
      {{stage, reason::references, got->ref_frames}, {stage, reason::reordering, got->b_frames}},
      encoder_overheads(gpu, stage, picture, video, va_buffers(gpu, picture, video))};
}

}  // namespace tidepool::pipeline::va
