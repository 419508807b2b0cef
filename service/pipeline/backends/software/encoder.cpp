#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "gst-plugin/support/lean_encoder.h"
#include "pool/backends/host/system.h"
#include "service/pipeline/backends/element_profile.h"
#include "service/pipeline/backends/software/memory_model.h"
#include "service/pipeline/backends/software/software.h"

namespace tidepool::pipeline::software {
namespace {

using codecs::EncoderChoices;
using codecs::EncoderLibrary;

struct LeanEncoder {
  EncoderLibrary library;
  const char* factory;
};

// In the order of `Codec`.
constexpr std::array lean_encoders{
    LeanEncoder{EncoderLibrary::x264, "leanx264enc"}, LeanEncoder{EncoderLibrary::x265, "leanx265enc"},
    LeanEncoder{EncoderLibrary::svt_av1, "leanav1enc"}, LeanEncoder{EncoderLibrary::vpx_vp9, "leanvp9enc"}};

/// Applies the element's own rules to `config`, and fills in the defaults that they choose.
Result<EncoderChoices> apply_library_rules(EncoderLibrary library, EncoderConfig& config,
                                           std::optional<std::uint32_t> sync_lookahead) {
  if (config.async_depth) {
    return refuse("async_depth", "software encoders have no async depth; they take threads");
  }
  if (config.low_power.value_or(false)) {
    return refuse("low_power", "only a GPU's encoder has a low-power mode");
  }
  const Picture& picture = config.picture;
  auto chosen =
      codecs::choose(library,
                     {.speed = static_cast<codecs::SpeedPreset>(*config.speed),
                      .quality = config.quality,
                      .bitrate_kbps = config.bitrate_kbps,
                      .max_bitrate_kbps = config.max_bitrate_kbps,
                      .constant_bitrate = config.rate_control == RateControl::cbr,
                      .lookahead = config.lookahead,
                      .b_frames = config.b_frames,
                      .ref_frames = config.ref_frames,
                      .keyframe_interval = config.keyframe_interval,
                      .threads = config.threads,
                      .profile = element_profile(config.profile),
                      .sync_lookahead = sync_lookahead},
                     {picture.width, picture.height, picture.bit_depth, value_of(picture.frame_rate)});
  if (!chosen) {
    return refuse(chosen.error().field, chosen.error().message);
  }
  config.lookahead = chosen->lookahead;
  config.threads = chosen->threads;
  if (!config.bitrate_kbps) {
    config.quality = chosen->quality;
  }
  if (reorders(library)) {
    config.b_frames = chosen->b_frames;
    config.ref_frames = chosen->ref_frames;
  }
  return chosen;
}

ElementSpec lean_element(const char* factory, const EncoderConfig& config) {
  ElementSpec element{factory};
  element.set("speed-preset", std::string{name_of(*config.speed)}, "speed")
      .set("rate-control", std::string{name_of(config.rate_control.value_or(RateControl::vbr))},
           "rate_control")
      .set("bitrate", config.bitrate_kbps.value_or(0), "bitrate_kbps")
      .set("max-bitrate", config.max_bitrate_kbps.value_or(0), "max_bitrate_kbps")
      .set_if("rc-lookahead", config.lookahead, "lookahead")
      .set("key-int-max", *config.keyframe_interval, "keyframe_interval")
      .set_if("threads", config.threads, "threads");
  if (config.profile) {
    element.set("profile", std::string{name_of(*config.profile)}, "profile");
  }
  if (config.quality) {
    element.set("quality", fmt::format("{}", *config.quality), "quality");
  }
  return element.set_if("b-frames", config.b_frames, "b_frames")
      .set_if("ref-frames", config.ref_frames, "ref_frames")
      .set("scene-cut", config.scene_cut ? "true" : "false");
}

std::vector<StageOverhead> library_overheads(const BranchRequest& branch, const EncoderStage& stage,
                                             const EncoderChoices& chosen) {
  WaitingFrames waiting = waiting_frames(chosen);
  Bytes rest = encoder_bytes(chosen, host::huge_pages_everywhere()) - waiting.bytes;
  // At 10 bits x264 needs padded rows, so the element copies any frame that lacks them.
  if (chosen.library == EncoderLibrary::x264 && chosen.format.bit_depth > 8 &&
      chosen.format.width % 32 != 0) {
    rest += stage.input.format.padded_host_bytes();
  }
  // Each model includes at least this much of its library's code, which only the first encoder loads.
  constexpr Bytes library_code = kib(3584);
  const auto codec_of = [](const Rendition& rendition) { return rendition.settings.codec; };
  if (&*std::ranges::find(branch.video.renditions, stage.config.codec, codec_of) != &branch.rendition) {
    rest = rest - library_code;
  }
  // x264 and x265 allocate each frame as it arrives, so a short input never fills their lookahead.
  if (const auto frames = branch.video.max_frames;
      reorders(chosen.library) && frames && *frames < waiting.count) {
    waiting = {*frames, waiting.bytes * *frames / waiting.count};
  }

  const std::string& name = stage.element.factory;
  std::vector<StageOverhead> overheads;
  if (waiting.count > 0) {
    overheads.push_back({Domain::host(), name, reason::lookahead, waiting.bytes, waiting.count});
  }
  overheads.push_back({Domain::host(), name, reason::codec, rest});
  overheads.push_back({.stage = name,
                       .reason = reason::coded_buffers,
                       .bytes = coded_frame_bytes(chosen),
                       .follows_data = true});
  return overheads;
}

}  // namespace

Result<EncoderStage> SoftwareEncoder::plan(const BranchRequest& branch, EncoderConfig config,
                                           FrameMemory /*input*/) const {
  const LeanEncoder& encoder = lean_encoders.at(static_cast<std::size_t>(config.codec));
  const bool drops_lookahead_thread =
      encoder.library == EncoderLibrary::x264 && cpu_decodes_ && decoding_fills_two_cpus(branch.video);
  const auto sync_lookahead = drops_lookahead_thread ? std::optional{0U} : std::nullopt;
  return apply_library_rules(encoder.library, config, sync_lookahead).map([&](const EncoderChoices& chosen) {
    const Picture& picture = config.picture;
    EncoderStage stage{
        .element = lean_element(encoder.factory, config).set_if("sync-lookahead", sync_lookahead, {}),
        .config = config,
        .input = PooledFrames::on_host({planar_format(picture.bit_depth), picture.width, picture.height}),
        .warm_up_frames = warm_up_frames(chosen)};
    stage.overheads = library_overheads(branch, stage, chosen);
    if (encoder.library == EncoderLibrary::svt_av1) {
      // How much of its buffers SVT-AV1 touches depends on the content.
      stage.measured_host_margin = 1.2;
    }
    return stage;
  });
}

}  // namespace tidepool::pipeline::software
