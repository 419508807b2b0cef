#include "service/pipeline/backends/software/software.h"

#include <array>
#include <set>

#include <fmt/format.h>

#include "gst-plugin/codecs/lean/encoder_choices.h"
#include "pool/backends/host/system.h"
#include "service/pipeline/backends/software/encoder_memory.h"

namespace tidepool::pipeline::software {
namespace {

using codecs::EncoderChoices;
using codecs::Library;
using codecs::RateMode;

struct Encoder {
  Library library;
  const char* factory;
};

// In the order of `Codec`.
constexpr std::array encoders{Encoder{Library::x264, "leanx264enc"}, Encoder{Library::x265, "leanx265enc"},
                              Encoder{Library::svt_av1, "leanav1enc"},
                              Encoder{Library::vpx_vp9, "leanvp9enc"}};

Result<EncoderChoices> choices_for(Library library, const Rendition& rendition) {
  const VideoSettings& video = rendition.settings;
  if (video.async_depth) {
    return refuse("async_depth", "software encoders have no async depth; they take threads");
  }
  if (video.low_power.value_or(false)) {
    return refuse("low_power", "only a GPU's encoder has a low-power mode");
  }
  const codecs::EncoderSettings settings{
      .speed = static_cast<codecs::Speed>(video.speed.value_or(Speed::medium)),
      .quality = video.quality,
      .bitrate_kbps = video.bitrate_kbps,
      .max_bitrate_kbps = video.max_bitrate_kbps,
      .constant_bitrate = video.rate_control == RateControl::cbr,
      .lookahead = video.lookahead,
      .b_frames = video.b_frames,
      .ref_frames = video.ref_frames,
      .keyframe_interval = video.keyframe_interval,
      .threads = video.threads};
  const Picture& picture = rendition.picture;
  return codecs::choose(library, settings,
                        {picture.width, picture.height, picture.bit_depth,
                         1.0 * picture.frame_rate.numerator / picture.frame_rate.denominator})
      .map_error([](const Error& error) { return refuse(error.field.c_str(), error.message).value(); });
}

VideoSettings effective_settings(VideoSettings video, const EncoderChoices& chosen) {
  video.speed = static_cast<Speed>(chosen.speed);
  video.lookahead = chosen.lookahead;
  video.keyframe_interval = chosen.keyframe_interval;
  video.threads = chosen.threads;
  if (chosen.mode == RateMode::quality) {
    video.quality = chosen.quality;
  } else {
    video.rate_control = video.rate_control.value_or(RateControl::vbr);
  }
  if (reorders(chosen.library)) {
    video.b_frames = chosen.b_frames;
    video.ref_frames = chosen.ref_frames;
  }
  return video;
}

ElementSpec element_for(const char* factory, const EncoderChoices& chosen) {
  ElementSpec element{factory, {}, ElementSpec::Role::encoder};
  element.set("speed-preset", name_of(chosen.speed), "speed")
      .set("rate-control", chosen.mode == RateMode::cbr ? "cbr" : "vbr", "rate_control")
      .set("bitrate", chosen.bitrate_kbps, "bitrate_kbps")
      .set("max-bitrate", chosen.max_bitrate_kbps, "max_bitrate_kbps")
      .set("rc-lookahead", chosen.lookahead, "lookahead")
      .set("key-int-max", chosen.keyframe_interval, "keyframe_interval")
      .set("threads", chosen.threads, "threads");
  if (chosen.mode == RateMode::quality) {
    element.set("quality", fmt::format("{}", chosen.quality), "quality");
  }
  if (reorders(chosen.library)) {
    element.set("b-frames", chosen.b_frames, "b_frames").set("ref-frames", chosen.ref_frames, "ref_frames");
  }
  return element;
}

void count_encoder(const VideoRequest& request, const std::string& stage, const EncoderChoices& chosen,
                   bool library_is_counted, VideoDesign& design) {
  // Each model includes at least this much of its library's code, which all of a process's encoders share.
  constexpr Bytes library_code = kib(3584);
  // How much of its buffers SVT-AV1 touches depends on the picture.
  constexpr double svt_av1_margin = 1.2;
  WaitingFrames waiting = waiting_frames(chosen);
  Bytes rest = encoder_bytes(chosen, host::huge_pages_everywhere()) - waiting.bytes;
  // The element copies a frame whose rows are not padded as x264 needs them at 10 bits.
  if (chosen.library == Library::x264 && chosen.format.bit_depth > 8 && chosen.format.width % 32 != 0) {
    rest += CpuFrame{planar_format(chosen.format.bit_depth), chosen.format.width, chosen.format.height}.bytes(
        true);
  }
  // x264 and x265 allocate a frame only when one comes.
  if (reorders(chosen.library) && request.most_frames && *request.most_frames < waiting.count) {
    waiting = {*request.most_frames, waiting.bytes * *request.most_frames / waiting.count};
  }
  if (waiting.count > 0) {
    design.overheads.push_back({Domain::host(), stage, reason::lookahead, waiting.bytes, waiting.count});
  }
  design.overheads.push_back(
      {Domain::host(), stage, reason::codec, library_is_counted ? rest - library_code : rest});
  design.overheads.push_back({.stage = stage,
                              .reason = reason::coded_buffers,
                              .bytes = coded_frame_bytes(chosen),
                              .follows_data = true});
  design.warm_up_frames = std::max(design.warm_up_frames, warm_up_frames(chosen));
  if (chosen.library == Library::svt_av1) {
    design.host_margins.measured = svt_av1_margin;
  }
}

}  // namespace

Result<VideoDesign> design(const VideoRequest& request) {
  VideoDesign design;
  CpuStages stages{request, design};
  return add_branches(request, stages, design).map([&] { return std::move(design); });
}

Result<> add_branches(const VideoRequest& request, CpuStages& stages, VideoDesign& design) {
  std::set<Library> counted;
  for (const Rendition& rendition : request.renditions) {
    const Encoder& encoder = encoders.at(static_cast<std::size_t>(rendition.settings.codec));
    const auto chosen = choices_for(encoder.library, rendition);
    if (!chosen) {
      return fail(rendition.place.locate(chosen.error()));
    }
    Branch& branch =
        design.branches.emplace_back(Branch{{}, effective_settings(rendition.sized_settings(), *chosen)});
    stages.add_branch(rendition, {planar_format(rendition.picture.bit_depth)}, branch);
    branch.chain.push_back(
        element_for(encoder.factory, *chosen).set("scene-cut", rendition.segmented ? "false" : "true"));
    count_encoder(request, request.stage_of(encoder.factory, rendition), *chosen,
                  !counted.insert(encoder.library).second, design);
  }
  return {};
}

}  // namespace tidepool::pipeline::software
