#include "gst-plugin/support/vpl_encoder.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/pipeline/backends/vaapi/capability_probe.h"
#include "service/pipeline/backends/vaapi/vaapi.h"
#include "service/pipeline/backends/vaapi/vpl_memory.h"
#include "service/pipeline/backends/vaapi/workarounds.h"

namespace tidepool::pipeline::vaapi {
namespace {

using gst::vpl::VplSettings;
using Method = gst::vpl::VplRateControl;

constexpr std::uint32_t default_async_depth = 4;

constexpr std::uint32_t probe_kbps = 500;
constexpr std::uint32_t probe_lookahead = 10;

bool has_wide_quality_scale(Codec codec) { return codec == Codec::av1 || codec == Codec::vp9; }

ElementSpec vpl_element(const VaGpu& gpu, const VplSettings& settings) {
  constexpr std::array methods{"vbr", "cbr", "icq", "cqp"};
  ElementSpec element{"vpl" + element_codec(name_of(static_cast<Codec>(settings.codec))) + "enc"};
  element.set("device-path", gpu.node.path)
      .set("rate-control", methods.at(static_cast<std::size_t>(settings.rate_control)))
      .set("bitrate", settings.bitrate_kbps, "bitrate_kbps")
      .set_if("max-bitrate", settings.max_bitrate_kbps, "max_bitrate_kbps")
      .set("quality", settings.quality, "quality")
      .set("target-usage", settings.target_usage, "speed")
      .set("async-depth", settings.async_depth, "async_depth")
      .set("rc-lookahead", settings.lookahead, "lookahead")
      .set_if("b-frames", settings.b_frames, "b_frames")
      .set_if("ref-frames", settings.ref_frames, "ref_frames")
      .set_if("key-int-max", settings.keyframe_interval, "keyframe_interval");
  if (settings.low_power) {
    element.set("low-power", *settings.low_power ? "true" : "false", "low_power");
  }
  return element;
}

/// The runtime chooses its defaults only when it starts, so a capability probe finds them. Settings that
/// depend on the picture's size, or that would only make the probe larger, are reduced here and checked by
/// `surfaces_needed`.
Result<VplSettings> probe_defaults(const VaGpu& gpu, VplSettings settings, std::uint32_t bit_depth) {
  VplSettings small = settings;
  small.bitrate_kbps = probe_kbps;
  small.max_bitrate_kbps = settings.max_bitrate_kbps ? std::optional{2 * probe_kbps} : std::nullopt;
  small.async_depth = std::min(settings.async_depth, 2U);
  // A longer lookahead than this neither enables another setting nor changes a default.
  small.lookahead =
      std::min(settings.lookahead, std::max({probe_lookahead, 2 * (settings.b_frames.value_or(0) + 1),
                                             2 * settings.ref_frames.value_or(0)}));
  const ElementSpec element = vpl_element(gpu, small);
  return make_element(element)
      .and_then([&](const auto& /*valid*/) { return run_probe(gpu, {bit_depth, {element}}); })
      .map([&](const ProbedEncoder& probed) {
        settings.b_frames = probed.b_frames;
        settings.ref_frames = probed.ref_frames;
        settings.low_power = probed.low_power;
        return settings;
      });
}

/// EncTools looks ahead with the low-power HEVC encoder, which does not work with Debian's free driver. The
/// HEVC and AV1 encoders then still hold their lookahead's frames, but make no use of them and report no
/// error.
Result<VplSettings> check_lookahead_encoder(const VaGpu& gpu, const VplSettings& settings) {
  if (!settings.uses_enc_tools()) {
    return settings;
  }
  const VplSettings ahead{.codec = gst::vpl::VplCodec::hevc,
                          .rate_control = Method::cqp,
                          .target_usage = 7,
                          .b_frames = 0,
                          .low_power = true};
  const auto probed = run_probe(gpu, {8, {vpl_element(gpu, ahead)}});
  if (!probed && probed.error().is(errc::unsupported_setting)) {
    return fail(errc::unsupported_setting,
                "this lookahead needs the GPU's low-power HEVC encoder, which does not work with this driver",
                "lookahead");
  }
  return probed.map([&](const ProbedEncoder& /*works*/) { return settings; });
}

/// The element's settings for each rate control that would honour `config`, best first.
std::vector<VplSettings> element_settings(const EncoderConfig& config) {
  // The element ignores whichever of the bitrate and the quality its rate control does not use.
  const TargetBitrate bitrate = config.bitrate.value_or(TargetBitrate{.kbps = 1});
  VplSettings settings{.codec = static_cast<gst::vpl::VplCodec>(config.codec),
                       .rate_control = bitrate.control == RateControl::cbr ? Method::cbr : Method::vbr,
                       .bitrate_kbps = bitrate.kbps,
                       .max_bitrate_kbps = bitrate.max_kbps,
                       .quality = static_cast<std::uint32_t>(config.quality.value_or(1)),
                       .target_usage = target_usage(config.speed),
                       .async_depth = config.async_depth.value_or(default_async_depth),
                       .lookahead = config.lookahead.value_or(0),
                       .b_frames = config.b_frames,
                       .ref_frames = config.ref_frames,
                       .keyframe_interval = config.keyframe_interval,
                       .low_power = config.low_power};
  if (config.bitrate) {
    return {settings};
  }
  VplSettings constant_quantiser = settings;
  constant_quantiser.rate_control = Method::cqp;
  if (has_wide_quality_scale(config.codec)) {
    // The CRF scale of AV1 and VP9 has 64 steps, and their quantiser has 256.
    constant_quantiser.quality = std::max(1U, settings.quality * 255 / 63);
    return {constant_quantiser};
  }
  settings.rate_control = Method::icq;
  return {settings, constant_quantiser};
}

Result<VplSettings> first_working_settings(const VaGpu& gpu, const EncoderConfig& config) {
  Result<VplSettings> found;
  for (const VplSettings& settings : element_settings(config)) {
    found =
        probe_defaults(gpu, settings, config.picture.bit_depth).and_then([&](const VplSettings& complete) {
          return check_lookahead_encoder(gpu, complete);
        });
    // Falling back to a constant quantiser cannot make a lookahead work.
    if (found || !found.error().is(errc::unsupported_setting) || found.error().field == "lookahead") {
      break;
    }
  }
  return found;
}

/// The runtime often refuses without naming a setting. This blames the first setting without which a probe
/// passes.
std::optional<tl::unexpected<Error>> blame_setting(const VaGpu& gpu, const EncoderConfig& config) {
  std::optional<tl::unexpected<Error>> blamed;
  const auto suspect = [&](const char* name, auto EncoderConfig::* member) {
    EncoderConfig without = config;
    (without.*member).reset();
    if (!blamed && (config.*member).has_value() && first_working_settings(gpu, without)) {
      blamed =
          refuse(name, fmt::format("the GPU cannot encode {}-bit {} with {} {} and these other settings",
                                   config.picture.bit_depth, name_of(config.codec), name, *(config.*member)));
    }
  };
  suspect("low_power", &EncoderConfig::low_power);
  suspect("lookahead", &EncoderConfig::lookahead);
  suspect("b_frames", &EncoderConfig::b_frames);
  suspect("ref_frames", &EncoderConfig::ref_frames);
  return blamed;
}

/// Gives the runtime's refusal the field of the job that is at fault.
tl::unexpected<Error> locate_refusal(const Error& refusal, const VaGpu& gpu, const EncoderConfig& config,
                                     bool probe_passed) {
  if (!refusal.is(errc::unsupported_setting) || refusal.field.starts_with('/')) {
    return fail(refusal);
  }
  if (!refusal.field.empty()) {
    return refuse(refusal.field.c_str(), refusal.message);
  }
  // If the probe passed with every setting, leaving one out would show nothing.
  if (const auto blamed = probe_passed ? std::nullopt : blame_setting(gpu, config)) {
    return *blamed;
  }
  const Picture& picture = config.picture;
  return refuse("codec",
                fmt::format("the GPU cannot encode {}-bit {} at {}x{} through oneVPL: {}", picture.bit_depth,
                            name_of(config.codec), picture.width, picture.height, refusal.message));
}

/// Splits the number of surfaces that the runtime asks for by reason, leaving out the one in flight.
std::vector<Need> held_surfaces(const std::string& stage, const EncoderConfig& config,
                                std::uint32_t surfaces) {
  std::uint32_t left = std::max(surfaces, 1U) - 1;
  const auto take = [&](const char* why, std::uint32_t most) {
    const std::uint32_t frames = std::min(most, left);
    left -= frames;
    return Need{stage, why, frames};
  };
  return {take(reason::lookahead, *config.lookahead), take(reason::reordering, *config.b_frames),
          take(reason::async_depth, surfaces)};
}

}  // namespace

Result<SurfaceEncoder> plan_vpl_encoder(const VaGpu& gpu, EncoderConfig config) {
  if (gpu.node.vendor != drm::intel_vendor) {
    return fail(errc::engine_unavailable,
                fmt::format("oneVPL needs an Intel GPU, which {} is not", gpu.node.path), "/engine");
  }
  if (const auto checked = check_gpu_settings(config); !checked) {
    return fail(checked.error());
  }
  if (!config.bitrate) {
    config.quality = config.quality.value_or(has_wide_quality_scale(config.codec) ? 32 : 23);
  }
  const auto settings = first_working_settings(gpu, config);
  std::string runtime;
  const auto surfaces = settings.and_then([&](const VplSettings& chosen) {
    return gst::vpl::VplProbe::open(gpu.display).and_then([&](const gst::vpl::VplProbe& session) {
      runtime = session.runtime_path();
      return gst::vpl::surfaces_needed(session, chosen, video_info_of(config.picture));
    });
  });
  if (!surfaces) {
    return locate_refusal(surfaces.error(), gpu, config, settings.has_value());
  }
  config.async_depth = settings->async_depth;
  config.lookahead = settings->lookahead;
  config.b_frames = settings->b_frames;
  config.ref_frames = settings->ref_frames;
  config.low_power = settings->low_power;

  ElementSpec element = vpl_element(gpu, *settings);
  if (config.codec == Codec::hevc) {
    element.prepare = [](GstElement* made) { label_keyframes(made, Codec::hevc); };
  }
  return SurfaceEncoder{
      .stage = {.element = element,
                .config = config,
                .input = gpu.surfaces(config.picture),
                .holds = held_surfaces(element.factory, config, *surfaces),
                .trailing_overheads = encoder_overheads(gpu, element.factory, config,
                                                        vpl_buffers(gpu, config.picture, *settings)),
                .runtime = runtime},
      .uploader = vpl_element(
          gpu, {.codec = settings->codec, .rate_control = Method::cqp, .low_power = settings->low_power})};
}

}  // namespace tidepool::pipeline::vaapi
