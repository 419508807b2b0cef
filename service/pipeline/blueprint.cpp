#include "service/pipeline/blueprint.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/pipeline/engines/engines.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/repairs.h"
#include "service/pipeline/track.h"

namespace tidepool::pipeline {
namespace {

// GStreamer, its plugins and the codec libraries, loaded and idle.
constexpr Bytes process_bytes = mib(72);
constexpr Bytes input_queue_bytes = mib(2);
constexpr Bytes interleaver_bytes = mib(8);
// Codecs, and the coded audio that waits out a long lookahead.
constexpr Bytes audio_track_bytes = mib(6);
// The sample tables of the demuxer and the muxer, which grow with the length of the media.
constexpr Bytes index_bytes_per_track_second = kib(6);
constexpr std::uint32_t audio_bits_per_channel = 64'000;

/// Gives a track its own thread.
ElementSpec input_queue() {
  return ElementSpec{"queue"}
      .set("max-size-buffers", 16)
      .set("max-size-bytes", input_queue_bytes.count())
      .set("max-size-time", 0);
}

Branch audio_branch(const AudioTrack& track) {
  Branch branch{track.id, {input_queue()}};
  if (track.codec != "audio/x-raw") {
    branch.chain.push_back({software_decoder_for(track.caps), {}, ElementSpec::Role::decoder});
  }
  ElementSpec encoder{"avenc_aac", {}, ElementSpec::Role::encoder};
  encoder.set("bitrate", std::uint64_t{audio_bits_per_channel} * std::clamp(track.channels, 1U, 8U));
  branch.chain.insert(
      branch.chain.end(),
      {{.factory = "audioconvert", .prepare = fill_gaps}, {"audioresample"}, encoder, {"aacparse"}});
  return branch;
}

Branch video_branch(const VideoTrack& track, const VideoDesign& design) {
  Branch branch{track.id, {input_queue()}};
  if (const char* parser = parser_for(track.codec)) {
    branch.chain.push_back({parser});
  }
  // In this form a new sequence header comes with its frame, where the replanner reads it.
  if (track.codec == "h264" || track.codec == "hevc") {
    const char* type = track.codec == "h264" ? "video/x-h264" : "video/x-h265";
    branch.chain.push_back(
        ElementSpec{"capsfilter"}.set("caps", fmt::format("{},stream-format=byte-stream", type)));
  }
  branch.chain.insert(branch.chain.end(), design.chain.begin(), design.chain.end());
  if (const char* parser = parser_for(std::string{name_of(design.effective.codec)})) {
    branch.chain.push_back({parser});
  }
  return branch;
}

std::vector<Overhead> common_overheads(const MediaInfo& input) {
  const Domain host = Domain::host();
  std::vector<Overhead> overheads{{host, "tidepool", reason::process, process_bytes}};
  if (input.video) {
    overheads.push_back({host, "coded video", reason::queue, input_queue_bytes + interleaver_bytes});
  }
  if (!input.audio.empty()) {
    overheads.push_back({host, "audio", reason::codec, audio_track_bytes * input.audio.size()});
  }
  if (input.duration) {
    const auto seconds =
        static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::seconds>(*input.duration).count());
    // A header can claim any length, but a second of media takes more than a kibibyte.
    const std::uint64_t believable = std::min(seconds, input.size.count() / kib(1).count() + 1);
    overheads.push_back({host, "container index", reason::process,
                         index_bytes_per_track_second * believable * (input.audio.size() + 1)});
  }
  return overheads;
}

std::vector<Warning> warnings_for(const MediaInfo& input, const VideoSettings& video) {
  std::vector<Warning> warnings;
  warnings.reserve(input.other_tracks.size());
  for (const std::string& track : input.other_tracks) {
    warnings.push_back({track.starts_with("subtitles") ? "subtitles_dropped" : "track_dropped",
                        "left out of the output: " + track});
  }
  if (input.video && !input.video->timed && !input.video->frame_rate) {
    warnings.push_back({"frame_rate_assumed", "the stream has no timing, so it is given 25 frames a second"});
  }
  if (input.video && input.video->hdr && video.bit_depth == 8U) {
    warnings.push_back(
        {"hdr_not_tone_mapped",
         "the source is HDR and is reduced to 8 bits without tone mapping; use hevc to keep 10"});
  }
  return warnings;
}

}  // namespace

Job pinned_job(const JobPlan& plan) {
  Job job = plan.job;
  job.engine = plan.effective.engine;
  job.device = plan.effective.device;
  return job;
}

Result<Blueprint> make_blueprint(const Job& job, const MediaInfo& input) {
  Blueprint blueprint{.plan = {job, input}};
  Effective& effective = blueprint.plan.effective;
  VideoSettings settings = job.outputs.front().video;
  settings.codec = settings.codec == Codec::automatic ? Codec::h264 : settings.codec;
  std::vector<PoolNeeds> pools;
  std::vector<Overhead> overheads = common_overheads(input);

  if (input.video) {
    const auto choice = picture_for(*input.video, settings).and_then([&](const Picture& picture) {
      return choose_engine(job.engine, job.device, {*input.video, settings, picture});
    });
    if (!choice) {
      return fail(choice.error());
    }
    const VideoDesign& design = choice->design;
    effective = {choice->engine,
                 choice->reason,
                 design.device,
                 design.factory_in(ElementSpec::Role::decoder),
                 design.factory_in(ElementSpec::Role::encoder),
                 {{design.effective}}};
    blueprint.video = video_branch(*input.video, design);
    pools = design.pools;
    overheads.insert(overheads.end(), design.overheads.begin(), design.overheads.end());
  } else {
    effective = {.reason = "the input has no video", .outputs = {{}}};
  }
  std::ranges::transform(input.audio, std::back_inserter(blueprint.audio), audio_branch);
  blueprint.interleaver = ElementSpec{"multiqueue"}
                              .set("max-size-buffers", 8)
                              .set("max-size-bytes", interleaver_bytes.count())
                              .set("max-size-time", 0);

  blueprint.plan.warnings = warnings_for(input, effective.outputs.front().video.value_or(settings));
  if (!input.video && job.outputs.front().video != VideoSettings{}) {
    blueprint.plan.warnings.push_back(
        {"no_video", "the input has no video, so the video settings do not apply"});
  }
  return make_plan(pools, overheads).map([&](Plan memory) {
    blueprint.plan.memory = std::move(memory);
    return std::move(blueprint);
  });
}

}  // namespace tidepool::pipeline
