#include "gst-plugin/codecs/vpl/encoder.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/pipeline/backends/vaapi/keyframe_labels.h"
#include "service/pipeline/backends/vaapi/trial.h"
#include "service/pipeline/backends/vpl/memory.h"
#include "service/pipeline/backends/vpl/vpl.h"

namespace tidepool::pipeline::vpl {
namespace {

using gst::vpl::Settings;
using Method = gst::vpl::RateControl;

constexpr std::uint32_t default_async_depth = 4;

constexpr std::uint32_t trial_kbps = 500;
constexpr std::uint32_t trial_lookahead = 10;

ElementSpec element_for(const Gpu& gpu, const Settings& settings) {
  constexpr std::array methods{"vbr", "cbr", "icq", "cqp"};
  ElementSpec element{"vpl" + element_codec(name_of(static_cast<Codec>(settings.codec))) + "enc",
                      {},
                      ElementSpec::Role::encoder};
  element.set("device-path", gpu.node.path)
      .set("rate-control", methods.at(static_cast<std::size_t>(settings.rate_control)));
  const auto set = [&](const char* property, std::optional<std::uint32_t> value, const char* setting) {
    if (value) {
      element.set(property, *value, setting);
    }
  };
  set("bitrate", settings.bitrate_kbps, "bitrate_kbps");
  set("max-bitrate", settings.max_bitrate_kbps, "max_bitrate_kbps");
  set("quality", settings.quality, "quality");
  set("target-usage", settings.target_usage, "speed");
  set("async-depth", settings.async_depth, "async_depth");
  set("rc-lookahead", settings.lookahead, "lookahead");
  set("b-frames", settings.b_frames, "b_frames");
  set("ref-frames", settings.ref_frames, "ref_frames");
  set("key-int-max", settings.keyframe_interval, "keyframe_interval");
  if (settings.low_power) {
    element.set("low-power", *settings.low_power ? "true" : "false", "low_power");
  }
  return element;
}

/// The runtime fills in its defaults only when it starts, so they come from the trial too. What depends on
/// the picture's size, or would only make the trial larger, is checked by `surfaces_needed`.
Result<Settings> fill_in(const Gpu& gpu, Settings settings, std::uint32_t bit_depth) {
  Settings small = settings;
  small.bitrate_kbps = trial_kbps;
  small.max_bitrate_kbps = settings.max_bitrate_kbps ? std::optional{2 * trial_kbps} : std::nullopt;
  small.async_depth = std::min(settings.async_depth, 2U);
  // No other setting needs a longer lookahead than this, or has its default changed by one.
  small.lookahead =
      std::min(settings.lookahead, std::max({trial_lookahead, 2 * (settings.b_frames.value_or(0) + 1),
                                             2 * settings.ref_frames.value_or(0)}));
  const ElementSpec element = element_for(gpu, small);
  const auto tried = make_element(element).and_then(
      [&](const auto& /*valid*/) { return try_out(gpu, {bit_depth, {element}}); });
  return tried.map([&](const Trial::Outcome& got) {
    settings.b_frames = got.b_frames;
    settings.ref_frames = got.ref_frames;
    settings.low_power = got.low_power;
    return settings;
  });
}

/// EncTools looks ahead with the low-power HEVC encoder. Where that does not work, as with Debian's free
/// driver, the HEVC and AV1 encoders hold their frames all the same, and go on without an error or a
/// lookahead.
Result<Settings> check_lookahead_encoder(const Gpu& gpu, const Settings& settings) {
  if (!settings.uses_enc_tools()) {
    return settings;
  }
  const Settings ahead{.codec = gst::vpl::Codec::hevc,
                       .rate_control = Method::cqp,
                       .target_usage = 7,
                       .b_frames = 0,
                       .low_power = true};
  const auto tried = try_out(gpu, {8, {element_for(gpu, ahead)}});
  if (!tried && tried.error().is(errc::unsupported_setting)) {
    return fail(errc::unsupported_setting,
                "this lookahead needs the GPU's low-power HEVC encoder, which does not work with this driver",
                "lookahead");
  }
  return tried.map([&](const Trial::Outcome& /*got*/) { return settings; });
}

/// What would honour a job, best first.
std::vector<Settings> candidates_for(const VideoSettings& video) {
  const bool wide_scale = video.codec == Codec::av1 || video.codec == Codec::vp9;
  const auto quality = static_cast<std::uint32_t>(video.quality.value_or(1));
  Settings settings{.codec = static_cast<gst::vpl::Codec>(video.codec),
                    .rate_control = video.rate_control == RateControl::cbr ? Method::cbr : Method::vbr,
                    .bitrate_kbps = video.bitrate_kbps.value_or(1),
                    .max_bitrate_kbps = video.max_bitrate_kbps,
                    .quality = quality,
                    .target_usage = target_usage(video.speed.value_or(Speed::medium)),
                    .async_depth = video.async_depth.value_or(default_async_depth),
                    .lookahead = video.lookahead.value_or(0),
                    .b_frames = video.b_frames,
                    .ref_frames = video.ref_frames,
                    .keyframe_interval = video.keyframe_interval.value_or(default_keyframe_interval),
                    .low_power = video.low_power};
  if (video.bitrate_kbps) {
    return {settings};
  }
  Settings fixed = settings;
  fixed.rate_control = Method::cqp;
  if (wide_scale) {
    // Their CRF scale has 64 steps, and their quantiser 256.
    fixed.quality = std::max(1U, quality * 255 / 63);
    return {fixed};
  }
  settings.rate_control = Method::icq;
  return {settings, fixed};
}

Result<Settings> settle(const Gpu& gpu, const VideoSettings& video) {
  Result<Settings> settled;
  for (const Settings& candidate : candidates_for(video)) {
    settled = fill_in(gpu, candidate, *video.bit_depth).and_then([&](const Settings& filled) {
      return check_lookahead_encoder(gpu, filled);
    });
    // A constant quantiser is no way to a lookahead.
    if (settled || !settled.error().is(errc::unsupported_setting) || settled.error().field == "lookahead") {
      break;
    }
  }
  return settled;
}

/// Names the setting at fault where the runtime has only said no: the first one without which it says yes.
tl::unexpected<Error> explain(const Error& refusal, const Gpu& gpu, const Picture& picture,
                              const VideoSettings& video) {
  if (!refusal.is(errc::unsupported_setting) || refusal.field.starts_with('/')) {
    return fail(refusal);
  }
  if (!refusal.field.empty()) {
    return refuse(refusal.field.c_str(), refusal.message);
  }
  const std::string what = fmt::format("{}-bit {}", picture.bit_depth, name_of(video.codec));
  std::optional<tl::unexpected<Error>> named;
  const auto suspect = [&](const char* name, auto VideoSettings::* member) {
    VideoSettings without = video;
    (without.*member).reset();
    if (!named && without != video && settle(gpu, without)) {
      named = refuse(name, fmt::format("the GPU cannot encode {} with {} {} and these other settings", what,
                                       name, *(video.*member)));
    }
  };
  suspect("low_power", &VideoSettings::low_power);
  suspect("lookahead", &VideoSettings::lookahead);
  suspect("b_frames", &VideoSettings::b_frames);
  suspect("ref_frames", &VideoSettings::ref_frames);
  return named.value_or(refuse("codec", fmt::format("the GPU cannot encode {} at {}x{} through oneVPL: {}",
                                                    what, picture.width, picture.height, refusal.message)));
}

VideoSettings effective_of(VideoSettings video, const Settings& settings) {
  video.speed = video.speed.value_or(Speed::medium);
  video.async_depth = settings.async_depth;
  video.lookahead = settings.lookahead;
  video.b_frames = settings.b_frames;
  video.ref_frames = settings.ref_frames;
  video.keyframe_interval = settings.keyframe_interval;
  video.low_power = settings.low_power;
  if (video.bitrate_kbps) {
    video.rate_control = video.rate_control.value_or(RateControl::vbr);
  }
  return video;
}

/// Splits what the runtime asks for, less the surface being handed in, by its reasons.
std::vector<Need> needs_of(const std::string& stage, const Settings& settings, std::uint32_t surfaces) {
  std::uint32_t left = std::max(surfaces, 1U) - 1;
  const auto take = [&](const char* why, std::uint32_t most) {
    const std::uint32_t frames = std::min(most, left);
    left -= frames;
    return Need{stage, why, frames};
  };
  return {take(reason::lookahead, settings.lookahead), take(reason::reordering, *settings.b_frames),
          take(reason::async_depth, surfaces)};
}

}  // namespace

Result<GpuEncoder> encoder(const Gpu& gpu, const Picture& picture, const VideoSettings& settings) {
  if (gpu.node.vendor != drm::intel_vendor) {
    return fail(errc::engine_unavailable,
                fmt::format("oneVPL needs an Intel GPU, which {} is not", gpu.node.path), "/engine");
  }
  if (const auto checked = check_gpu_settings(settings); !checked) {
    return fail(checked.error());
  }
  VideoSettings video = settings;
  if (!video.bitrate_kbps) {
    video.quality = video.quality.value_or(video.codec == Codec::av1 || video.codec == Codec::vp9 ? 32 : 23);
  }
  const auto settled = settle(gpu, video);
  std::string runtime;
  const auto surfaces = settled.and_then([&](const Settings& chosen) {
    return gst::vpl::Session::open(gpu.display).and_then([&](const gst::vpl::Session& session) {
      runtime = session.runtime_path();
      return gst::vpl::surfaces_needed(session, chosen, format_of(picture));
    });
  });
  if (!surfaces) {
    // If the trial passed, leaving settings out of it shows nothing.
    return explain(surfaces.error(), gpu, picture, settled ? VideoSettings{video.codec} : video);
  }
  video = effective_of(video, *settled);
  ElementSpec element = element_for(gpu, *settled);
  if (video.codec == Codec::hevc) {
    element.prepare = [](GstElement* made) { label_keyframes(made, Codec::hevc); };
  }
  return GpuEncoder{
      .element = element,
      .effective = video,
      .needs = needs_of(element.factory, *settled, *surfaces),
      .overheads = overheads_for(gpu, element.factory, picture, video, *settled),
      .uploader = element_for(
          gpu, {.codec = settled->codec, .rate_control = Method::cqp, .low_power = settled->low_power}),
      .runtime = runtime};
}

}  // namespace tidepool::pipeline::vpl
