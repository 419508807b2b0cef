#include <tuple>

#include <fmt/format.h>

#include "service/pipeline/engines/va/repairs.h"
#include "service/pipeline/engines/va/va.h"
#include "service/pipeline/engines/vaapi/driver_memory.h"
#include "service/pipeline/engines/vaapi/keyframe_labels.h"
#include "service/pipeline/engines/vaapi/trial.h"

namespace tidepool::pipeline::va {
namespace {

constexpr std::uint32_t default_references = 3;
constexpr std::uint32_t default_quantiser = 26;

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

  // The encoders lower what the driver lacks to what it has, and say so only once they run.
  const auto got = try_out(gpu, {picture.bit_depth, {*element}});
  if (!got && got.error().is(errc::unsupported_setting)) {
    return refuse("codec", fmt::format("the GPU cannot encode {}-bit {} with {}: {}", picture.bit_depth,
                                       name_of(video.codec), element->factory, got.error().message));
  }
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
  element->prepare = [codec = video.codec, deep = picture.bit_depth > 8,
                      b_frames = got->b_frames](GstElement* made) {
    restore_times(made, b_frames);
    drop_sequence_end(made, codec);
    if (deep) {
      label_as_main10(made);
    }
    label_keyframes(made, codec);
  };
  video.b_frames = got->b_frames;
  video.ref_frames = got->ref_frames;
  const std::string& stage = element->factory;
  return GpuEncoder{
      *element,
      video,
      {{stage, reason::references, got->ref_frames}, {stage, reason::reordering, got->b_frames}},
      encoder_overheads(gpu, stage, picture, video, va_buffers(picture, video))};
}

}  // namespace tidepool::pipeline::va
