#include <tuple>

#include <fmt/format.h>

#include "gst-plugin/support/versions.h"
#include "service/pipeline/backends/va/repairs.h"
#include "service/pipeline/backends/va/va.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/keyframe_labels.h"
#include "service/pipeline/backends/vaapi/trial.h"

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
  return check_gpu_settings(video);
}

Result<ElementSpec> choose_element(const Gpu& gpu, const Picture& picture, VideoSettings& video) {
  for (const bool own_entry_point : {false, true}) {
    const std::string factory =
        gpu.element(element_codec(name_of(video.codec)) + (own_entry_point ? "lpenc" : "enc"));
    const bool low_power = own_entry_point || gpu.driver.only_low_power;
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

/// The encoders have no property for this. They either delay their output by a fixed number of frames, which
/// keeps the GPU busy, or finish each frame before they take the next.
Result<> choose_async_depth(const ElementSpec& element, VideoSettings& video) {
  const auto factory = gst::adopt(gst_element_factory_find(element.factory.c_str()));
  const std::uint32_t deepest = gst::versions::va_output_delay(factory.get()) + 1;
  // Without B-frames the delay is cheap, since most of the frames in it are kept as references anyway.
  video.async_depth = video.async_depth.value_or(video.b_frames > 0U ? 1 : deepest);
  if (video.async_depth == 1U || video.async_depth == deepest) {
    return {};
  }
  return refuse("async_depth", deepest == 1
                                   ? "the va engine encodes one frame at a time"
                                   : fmt::format("the va engine takes an async depth of 1 or {}", deepest));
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
  const Result<> settled = element.and_then([&](ElementSpec& spec) {
    return choose_async_depth(spec, video).and_then([&] { return set_rate(spec, video); });
  });
  if (!settled) {
    return fail(settled.error());
  }
  video.lookahead = 0;
  video.speed = video.speed.value_or(Speed::medium);
  video.keyframe_interval = video.keyframe_interval.value_or(default_keyframe_interval);
  element->set("target-usage", target_usage(*video.speed, gpu.driver), "speed")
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
  const std::uint32_t delay = *video.async_depth - 1;
  element->prepare = [codec = video.codec, deep = picture.bit_depth > 8, delay,
                      b_frames = got->b_frames](GstElement* made) {
    if (delay == 0) {
      prevent_output_delay(made);
    }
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
  const std::uint32_t delayed = gst::versions::va_delayed_frames(delay, got->ref_frames, got->b_frames);
  return GpuEncoder{
      .element = *element,
      .effective = video,
      .needs = {{stage, reason::references, got->ref_frames},
                {stage, reason::reordering, got->b_frames},
                {stage, reason::async_depth, delayed}},
      .overheads = encoder_overheads(gpu, stage, picture, video, va_buffers(picture, video, delayed)),
      .allocates_on_demand = true};
}

}  // namespace tidepool::pipeline::va
