#include "gst-plugin/support/vpl_encoder.h"

#include <algorithm>
#include <array>
#include <sstream>

#include <fmt/format.h>

#include "pool/backends/va/surface_size.h"
#include "service/pipeline/backends/element_profile.h"
#include "service/pipeline/backends/vaapi/capability_probe.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/gpu_finding.h"
#include "service/pipeline/backends/vaapi/vaapi.h"

// The runtime sizes the coded buffers itself, and has no setting for it. Finding the runtime takes 32 MB for
// a moment, unless it is remembered; only the service charges that to its budget.
namespace tidepool::pipeline::vaapi {
namespace {

using gst::vpl::VplCodec;
using gst::vpl::VplSettings;
using Method = gst::vpl::VplRateControl;

constexpr std::uint32_t default_async_depth = 4;

constexpr std::uint32_t probe_lookahead = 10;

bool has_wide_quality_scale(Codec codec) { return codec == Codec::av1 || codec == Codec::vp9; }

ElementSpec vpl_element(const VaGpu& gpu, const VplSettings& settings) {
  constexpr std::array methods{"vbr", "cbr", "icq", "cqp", "qvbr"};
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
  if (settings.profile != codecs::H264Profile::automatic) {
    element.set("profile", static_cast<std::uint64_t>(settings.profile), "profile");
  }
  if (settings.low_power) {
    element.set("low-power", *settings.low_power ? "true" : "false", "low_power");
  }
  return element;
}

/// The runtime chooses its defaults only when it starts, so a capability probe finds them. Settings that
/// depend on the picture's size, that would only make the probe larger, or that cannot change its outcome,
/// are replaced here and checked by `surfaces_needed`.
Result<VplSettings> probe_defaults(const VaGpu& gpu, VplSettings settings, std::uint32_t bit_depth) {
  VplSettings small = settings;
  small.bitrate_kbps = probe_kbps;
  small.max_bitrate_kbps = settings.max_bitrate_kbps ? std::optional{2 * probe_kbps} : std::nullopt;
  small.async_depth = std::min(settings.async_depth, 2U);
  small.quality = probe_quantiser(settings.quality,
                                  has_wide_quality_scale(static_cast<Codec>(settings.codec)) ? 255 : 51);
  if (settings.keyframe_interval && settings.lookahead == 0) {
    small.keyframe_interval = probe_keyframe_interval(
        *settings.keyframe_interval, settings.b_frames.value_or(0), settings.ref_frames.value_or(0));
  }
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
  const VplSettings ahead{.codec = VplCodec::hevc,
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
  VplSettings settings{.codec = static_cast<VplCodec>(config.codec),
                       .rate_control = config.rate_control == RateControl::cbr ? Method::cbr : Method::vbr,
                       .bitrate_kbps = config.bitrate_kbps.value_or(1),
                       .max_bitrate_kbps = config.max_bitrate_kbps,
                       .quality = static_cast<std::uint32_t>(config.quality.value_or(1)),
                       .target_usage = target_usage(*config.speed),
                       .async_depth = config.async_depth.value_or(default_async_depth),
                       .lookahead = config.lookahead.value_or(0),
                       .b_frames = config.b_frames,
                       .ref_frames = config.ref_frames,
                       .keyframe_interval = config.keyframe_interval,
                       .low_power = config.low_power,
                       .profile = element_profile(config.profile)};
  if (config.bitrate_kbps) {
    return {settings};
  }
  if (config.max_bitrate_kbps) {
    settings.rate_control = Method::qvbr;
    settings.bitrate_kbps = average_under(*config.max_bitrate_kbps);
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
  const auto suspect = [&](const char* name, auto VideoSettings::* member) {
    EncoderConfig without = config;
    (without.*member).reset();
    if (!blamed && (config.*member).has_value() && first_working_settings(gpu, without)) {
      blamed =
          refuse(name, fmt::format("the GPU cannot encode {}-bit {} with {} {} and these other settings",
                                   config.picture.bit_depth, name_of(config.codec), name, *(config.*member)));
    }
  };
  suspect("low_power", &VideoSettings::low_power);
  suspect("lookahead", &VideoSettings::lookahead);
  suspect("b_frames", &VideoSettings::b_frames);
  suspect("ref_frames", &VideoSettings::ref_frames);
  suspect("max_bitrate_kbps", &VideoSettings::max_bitrate_kbps);
  return blamed;
}

/// Gives the runtime's refusal the field of the job that is at fault.
tl::unexpected<Error> locate_refusal(const Error& refusal, const VaGpu& gpu, const EncoderConfig& config,
                                     bool probe_passed) {
  if (!refusal.is(errc::unsupported_setting) || refusal.field.starts_with('/')) {
    return fail(refusal);
  }
  if (!refusal.field.empty()) {
    return refuse(refusal.field, refusal.message);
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

/// Opens a session with the runtime that serves the GPU. To find that, the dispatcher has every installed
/// runtime list its capabilities, which takes as long as a short job, so its choice is remembered.
Result<gst::vpl::VplProbe> open_runtime(const VaGpu& gpu) {
  const GpuFinding finding{gpu, "oneVPL runtime"};
  gst::vpl::VplRuntimeFile known;
  if (std::istringstream words{finding.recall().value_or("")};
      words >> known.api >> std::ws && std::getline(words, known.path)) {
    gst::vpl::prefer_runtime(gpu.display, known);
  }
  return gst::vpl::VplProbe::open(gpu.display).map([&](gst::vpl::VplProbe session) {
    if (const gst::vpl::VplRuntimeFile used = session.runtime(); used != known) {
      finding.remember(fmt::format("{} {}", used.api, used.path), std::array{used.path});
    }
    return session;
  });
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

/// The format of the frames that an encoder of `picture` is given.
GstVideoInfo video_info_of(const Picture& picture) {
  GstVideoInfo format;
  gst_video_info_set_format(&format, semi_planar_format(picture.bit_depth), picture.width, picture.height);
  format.fps_n = static_cast<gint>(picture.frame_rate.numerator);
  format.fps_d = static_cast<gint>(picture.frame_rate.denominator);
  return format;
}

/// The oneVPL runtime allocates 400 bytes for every 256 that it is asked for.
Bytes vpl_coded_bytes(Bytes asked) { return va::size_class(asked * 400 / 256); }

/// The picture's area in whole 32x32 blocks, at one byte for each pixel.
Bytes padded_pixels(const Picture& picture) {
  return Bytes{GST_ROUND_UP_32(picture.width)} * GST_ROUND_UP_32(picture.height);
}

/// The scaler and the second encoder of EncTools. They work at a quarter of the width and height, unless that
/// would be too small to encode. The amounts are fitted to measurements.
Bytes enc_tools_bytes(const VaGpu& gpu, const Picture& picture) {
  const bool scaled =
      std::max(picture.width, picture.height) >= 720 && std::min(picture.width, picture.height) >= 512;
  const Bytes pixels = padded_pixels(picture) / (scaled ? 16 : 1);
  return gpu.domain.is_integrated() ? mib(57) + pixels * 22 : mib(22) + pixels * 40;
}

/// The runtime's count of the levels in a pyramid of B-frames. Beyond four levels, it counts more than there
/// really are.
std::uint32_t pyramid_levels(std::uint32_t b_frames) {
  std::uint32_t levels = b_frames / 2 + 1;
  for (std::uint32_t references = b_frames / 2; references > 2;) {
    references = (references - 1) / 2;
    levels -= references;
  }
  return levels;
}

EncoderBuffers h264_buffers(const Picture& picture, const VplSettings& settings) {
  const std::uint32_t depth = settings.runtime_depth();
  const std::uint32_t references = *settings.ref_frames;
  const Bytes pixels = padded_pixels(picture);
  const std::uint32_t tasks = std::min(depth, 2U);
  const bool fixed = settings.rate_control == Method::cqp;
  Bytes coded = pixels * (fixed ? 3 : 2);
  if (settings.rate_control == Method::cbr || settings.rate_control == Method::qvbr ||
      (settings.rate_control == Method::vbr &&
       (!settings.uses_lookahead_methods() || settings.max_bitrate_kbps))) {
    coded = std::max(coded, gst::vpl::h264_rate_buffer(settings, video_info_of(picture)).size);
  }
  EncoderBuffers buffers{references + tasks + (fixed && settings.b_frames > 1U && depth > 2 ? 1 : 0), tasks,
                         vpl_coded_bytes(coded)};
  // With a lookahead, rate control runs on the CPU. It keeps spare pictures to encode in place of skipped
  // frames.
  if (settings.lookahead > 0) {
    buffers.reconstructed += depth;
  }
  if (settings.uses_lookahead_methods()) {
    buffers.lookahead_bytes =
        mib(13) + kib(16) * settings.lookahead + va::size_class(pixels * 3 / 8) * (references + depth);
  }
  return buffers;
}

EncoderBuffers codec_buffers(const Picture& picture, const VplSettings& settings) {
  if (settings.codec == VplCodec::h264) {
    return h264_buffers(picture, settings);
  }
  const std::uint32_t depth = settings.runtime_depth();
  const std::uint32_t references = *settings.ref_frames;
  const bool deep = picture.bit_depth > 8;
  if (settings.codec == VplCodec::vp9) {
    return {references + depth, depth, vpl_coded_bytes(padded_pixels(picture) * (deep ? 6 : 3))};
  }
  // AV1 keeps the frames that it has encoded but not yet shown.
  const bool hides_frames = settings.codec == VplCodec::av1 && settings.b_frames > 0U;
  const std::uint32_t tasks =
      depth + (hides_frames ? pyramid_levels(*settings.b_frames) + 2 : std::min(depth - 1, 1U));
  const std::uint32_t spare = settings.codec == VplCodec::hevc && settings.lookahead > 0 ? tasks : 0;
  return {references + tasks + spare, tasks, vpl_coded_bytes(padded_pixels(picture) * (deep ? 23 : 20) / 10)};
}

/// The driver's own state for the codecs that only the vpl engine encodes, fitted to measurements. For AV1 it
/// keeps a second copy of each reference.
std::optional<Bytes> driver_state(const VaGpu& gpu, const Picture& picture, const VplSettings& settings) {
  const Bytes pixels = padded_pixels(picture);
  const std::uint32_t pictures = *settings.ref_frames + 1;
  if (settings.codec == VplCodec::av1) {
    return mib(10) + pixels / 2 + (gpu.surfaces(picture).bytes + pixels * 8 / 5) * pictures;
  }
  if (settings.codec == VplCodec::vp9) {
    return mib(6) + pixels * 11 / 2 + pixels * 3 / 2 * pictures;
  }
  return std::nullopt;
}

/// What the oneVPL runtime allocates for an encoder. `settings` must have the runtime's defaults filled in.
EncoderBuffers vpl_buffers(const VaGpu& gpu, const Picture& picture, const VplSettings& settings) {
  EncoderBuffers buffers = codec_buffers(picture, settings);
  if (settings.uses_enc_tools()) {
    buffers.lookahead_bytes = enc_tools_bytes(gpu, picture);
  }
  buffers.driver_state = driver_state(gpu, picture, settings);
  return buffers;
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
  if (!config.bitrate_kbps && config.max_bitrate_kbps && has_wide_quality_scale(config.codec)) {
    return refuse("max_bitrate_kbps", "the vpl engine puts a ceiling on a quality only for h264 and hevc");
  }
  if (!config.bitrate_kbps) {
    config.quality = config.quality.value_or(has_wide_quality_scale(config.codec) ? 32 : 23);
  }
  const auto settings = first_working_settings(gpu, config);
  std::string runtime;
  const auto surfaces = settings.and_then([&](const VplSettings& chosen) {
    return open_runtime(gpu).and_then([&](const gst::vpl::VplProbe& session) {
      runtime = session.runtime().path;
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
