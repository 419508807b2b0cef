#include <tuple>

#include <fmt/format.h>

#include "gst-plugin/support/versions.h"
#include "pool/backends/va/surface_size.h"
#include "service/pipeline/backends/vaapi/capability_probe.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/vaapi.h"

namespace tidepool::pipeline::vaapi {
namespace {

constexpr std::uint32_t default_references = 3;
constexpr std::uint32_t default_quantiser = 26;

Result<> check_va_settings(const EncoderConfig& config) {
  if (config.codec != Codec::h264 && config.codec != Codec::hevc) {
    return refuse("codec", fmt::format("the va engine encodes h264 and hevc, not {}", name_of(config.codec)));
  }
  if (config.lookahead > 0U) {
    return refuse("lookahead", "the va engine has no lookahead");
  }
  return check_gpu_settings(config);
}

/// Chooses between the ordinary and the low-power element, and fills in `low_power`.
Result<> choose_factory(const VaGpu& gpu, EncoderConfig& config, ElementSpec& element) {
  const Picture& picture = config.picture;
  for (const bool low_power_element : {false, true}) {
    element.factory =
        gpu.element(element_codec(name_of(config.codec)) + (low_power_element ? "lpenc" : "enc"));
    const bool low_power = low_power_element || gpu.driver.only_low_power;
    if (config.low_power.value_or(low_power) == low_power &&
        accepts(element.factory, surface_caps(gpu.surfaces(picture).format))) {
      config.low_power = low_power;
      return {};
    }
  }
  const char* mode =
      !config.low_power ? "" : (*config.low_power ? " in low-power mode" : " outside low-power mode");
  return refuse(config.low_power ? "low_power" : "codec",
                fmt::format("the GPU cannot encode {}-bit {} at {}x{}{}", picture.bit_depth,
                            name_of(config.codec), picture.width, picture.height, mode));
}

/// The va encoders have no property for the async depth. They either delay their output by a fixed number of
/// frames, which keeps the GPU busy, or finish each frame before they take the next.
Result<> choose_async_depth(EncoderConfig& config, const ElementSpec& element) {
  const auto factory = gst::adopt(gst_element_factory_find(element.factory.c_str()));
  const std::uint32_t deepest = gst::versions::va_output_delay(factory.get()) + 1;
  // Without B-frames the delay is cheap, since most of the delayed frames are kept as references anyway.
  config.async_depth = config.async_depth.value_or(config.b_frames > 0U ? 1 : deepest);
  if (config.async_depth == 1U || config.async_depth == deepest) {
    return {};
  }
  return refuse("async_depth", deepest == 1
                                   ? "the va engine encodes one frame at a time"
                                   : fmt::format("the va engine takes an async depth of 1 or {}", deepest));
}

Result<> set_rate_control(EncoderConfig& config, ElementSpec& element) {
  if (!config.bitrate_kbps) {
    config.quality = config.quality.value_or(default_quantiser);
    if (config.max_bitrate_kbps) {
      // Only some drivers have QVBR, and GStreamer 1.22 lacks it. A variable bitrate whose quantiser cannot
      // fall below the quality has the same two limits.
      element.set("rate-control", "vbr", "max_bitrate_kbps")
          .set("bitrate", average_under(*config.max_bitrate_kbps), "max_bitrate_kbps")
          .set("target-percentage", average_percentage, "max_bitrate_kbps")
          .set("min-qp", static_cast<std::uint64_t>(*config.quality), "quality");
      return {};
    }
    element.set("rate-control", "cqp", "quality");
    for (const char* quantiser : {"qpi", "qpp", "qpb"}) {
      element.set(quantiser, static_cast<std::uint64_t>(*config.quality), "quality");
    }
    return {};
  }
  element.set("rate-control", std::string{name_of(*config.rate_control)}, "rate_control")
      .set("bitrate", *config.bitrate_kbps, "bitrate_kbps");
  if (const auto max_kbps = config.max_bitrate_kbps) {
    // The element takes the average as a percentage of the ceiling. Rounding up keeps within the job's
    // ceiling.
    const std::uint64_t percentage = (std::uint64_t{*config.bitrate_kbps} * 100 + *max_kbps - 1) / *max_kbps;
    if (percentage < 50) {
      return refuse("max_bitrate_kbps", "the va engine takes a ceiling of at most twice the bitrate");
    }
    element.set("target-percentage", percentage, "max_bitrate_kbps");
  }
  return {};
}

/// Mesa reads the target usage as bits: bit 0 marks it as valid, and the next two name a preset. Its fastest
/// preset needs a value outside 1 to 7, which GStreamer's encoders do not take.
std::uint32_t mesa_target_usage(Speed speed) {
  constexpr std::uint32_t balanced = 1;
  constexpr std::uint32_t quality = 2;
  constexpr std::uint32_t high_quality = 3;
  const std::uint32_t slow_preset = speed < Speed::veryslow ? quality : high_quality;
  return (speed <= Speed::medium ? balanced : slow_preset) << 1U | 1U;
}

void set_structure(const VaGpu& gpu, const EncoderConfig& config, ElementSpec& element) {
  element
      .set("target-usage", gpu.driver.mesa ? mesa_target_usage(*config.speed) : target_usage(*config.speed),
           "speed")
      .set("key-int-max", *config.keyframe_interval, "keyframe_interval")
      .set("b-frames", config.b_frames.value_or(0), "b_frames")
      .set("ref-frames", config.ref_frames.value_or(default_references), "ref_frames");
  if (config.profile) {
    element.set("cabac", config.profile == Profile::baseline ? "false" : "true", "profile")
        .set("dct8x8", config.profile == Profile::high ? "true" : "false", "profile");
  }
}

/// Replaces the settings that cannot change a probe's outcome with fixed ones, so that jobs share probes.
EncoderConfig va_probe_config(EncoderConfig config) {
  // The element refuses a bitrate that no level allows. H.264 and HEVC both have a level for twice this one.
  constexpr std::uint32_t highest_ordinary_kbps = 100'000;
  constexpr std::uint32_t highest_quantiser = 51;
  if (std::max(config.bitrate_kbps, config.max_bitrate_kbps) <= highest_ordinary_kbps) {
    if (config.bitrate_kbps) {
      config.bitrate_kbps = probe_kbps;
      config.max_bitrate_kbps.reset();
    } else if (config.max_bitrate_kbps) {
      config.max_bitrate_kbps = probe_kbps;
    }
  }
  if (config.quality) {
    config.quality = probe_quantiser(static_cast<std::uint32_t>(*config.quality), highest_quantiser);
  }
  config.keyframe_interval = probe_keyframe_interval(*config.keyframe_interval, config.b_frames.value_or(0),
                                                     config.ref_frames.value_or(default_references));
  return config;
}

/// Fills in `b_frames` and `ref_frames`. The encoders silently lower these to what the driver supports, and
/// show that only once they run.
Result<> probe_gop(const VaGpu& gpu, EncoderConfig& config, ElementSpec& element) {
  set_structure(gpu, config, element);
  EncoderConfig small = va_probe_config(config);
  ElementSpec tried{element.factory};
  const auto probed = set_rate_control(small, tried).and_then([&] {
    set_structure(gpu, small, tried);
    return run_probe(gpu, {config.picture.bit_depth, {tried}});
  });
  if (!probed && probed.error().is(errc::unsupported_setting)) {
    return refuse("codec",
                  fmt::format("the GPU cannot encode {}-bit {} with {}: {}", config.picture.bit_depth,
                              name_of(config.codec), element.factory, probed.error().message));
  }
  if (!probed) {
    return fail(probed.error());
  }
  for (const auto& [name, asked, used] : {std::tuple{"b_frames", config.b_frames, probed->b_frames},
                                          std::tuple{"ref_frames", config.ref_frames, probed->ref_frames}}) {
    if (asked.value_or(used) != used) {
      return refuse(name, fmt::format("{} does not take {} {} with these settings; it would use {}",
                                      element.factory, name, *asked, used));
    }
  }
  config.b_frames = probed->b_frames;
  config.ref_frames = probed->ref_frames;
  return {};
}

/// `delayed` is how many frames, besides its references, the encoder has coded and not yet put out.
EncoderBuffers va_buffers(const EncoderConfig& config, std::uint32_t delayed) {
  const Picture& picture = config.picture;
  const Bytes pixels = Bytes{picture.width}.rounded_up(Bytes{16}) * GST_ROUND_UP_16(picture.height);
  Bytes coded = pixels * 3 / 2 * picture.bit_depth / 8 + kib(64);
  if (config.codec == Codec::hevc) {
    // vah265enc assumes half of the compression ratio that the lowest level for this size guarantees.
    coded = coded / (1 + (pixels > Bytes{983'040} ? 1 : 0) + (pixels > Bytes{2'228'224} ? 1 : 0));
  }
  const std::uint32_t pictures = *config.ref_frames + delayed + 1;
  return {pictures, pictures, va::size_class(coded)};
}

}  // namespace

Result<SurfaceEncoder> plan_va_encoder(const VaGpu& gpu, EncoderConfig config) {
  ElementSpec element;
  const Result<> resolved = check_va_settings(config)
                                .and_then([&] { return choose_factory(gpu, config, element); })
                                .and_then([&] { return choose_async_depth(config, element); })
                                .and_then([&] { return set_rate_control(config, element); })
                                .and_then([&] { return probe_gop(gpu, config, element); });
  if (!resolved) {
    return fail(resolved.error());
  }
  config.lookahead = 0;
  element.prepare = [config](GstElement* made) { add_va_encoder_workarounds(made, config); };
  const std::string& name = element.factory;
  const std::uint32_t delayed =
      gst::versions::va_delayed_frames(*config.async_depth - 1, *config.ref_frames, *config.b_frames);
  return SurfaceEncoder{
      .stage = {.element = element,
                .config = config,
                .input = gpu.surfaces(config.picture),
                .holds = {{name, reason::references, *config.ref_frames},
                          {name, reason::reordering, *config.b_frames},
                          {name, reason::async_depth, delayed}},
                .trailing_overheads = encoder_overheads(gpu, name, config, va_buffers(config, delayed))},
      .allocates_on_demand = true};
}

}  // namespace tidepool::pipeline::vaapi
