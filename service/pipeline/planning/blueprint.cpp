#include "service/pipeline/planning/blueprint.h"

#include <algorithm>

#include "service/pipeline/engines/engines.h"
#include "service/pipeline/files/remote.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/input/video_caps.h"
#include "service/pipeline/output/segmenter.h"
#include "service/pipeline/output/writer.h"
#include "service/pipeline/planning/index_memory.h"

namespace tidepool::pipeline {
namespace {

// GStreamer, its plugins and the codec libraries, loaded and idle.
constexpr Bytes process_bytes = mib(72);
constexpr Bytes input_queue_bytes = mib(2);
// The client for addresses, with TLS and the certificates that it trusts.
constexpr Bytes remote_client_bytes = mib(6);
// Codecs, the samples whose times are being evened out, and the coded audio that waits out a long lookahead.
constexpr Bytes audio_track_bytes = mib(6);

/// What comes before the decoder. The queue gives that a thread of its own.
std::vector<ElementSpec> head_for(const VideoTrack& track) {
  std::vector chain{ElementSpec{"queue"}
                        .set("max-size-buffers", 16)
                        .set("max-size-bytes", input_queue_bytes.count())
                        .set("max-size-time", 0)};
  if (const char* parser = coding_of(track).copied ? nullptr : parser_for(track.codec)) {
    chain.insert(chain.end(), {{parser}, ElementSpec{"capsfilter"}.set("caps", parsed_caps(track.codec))});
  }
  return chain;
}

std::vector<Holding> common_overheads(const Job& job, const MediaInfo& input, const Selection& selection) {
  const Domain host = Domain::host();
  std::vector<Holding> overheads{{host, "tidepool", reason::process, process_bytes}};
  if (has_addresses(job)) {
    overheads.push_back({host, "remote client", reason::process, remote_client_bytes});
  }
  if (is_address(job.input)) {
    // The parts that are held of a small input may overlap.
    overheads.push_back({host, "remote input", reason::queue, std::min(input.size * 2, remote_input_bytes)});
  }
  if (!selection.renderings.empty()) {
    // A fragment's buffer grows by half again at a time.
    const auto segmented =
        static_cast<std::uint64_t>(std::ranges::count(selection.renderings, true, &Rendering::segmented));
    overheads.push_back({host, "coded video", reason::queue,
                         input_queue_bytes + interleaving_bytes * selection.outputs.size() +
                             hls::fragment_bytes * 2 * segmented});
  }
  std::uint64_t audio_tracks = 0;
  for (const EffectiveOutput& output : selection.outputs) {
    audio_tracks += output.audio.size();
  }
  if (audio_tracks > 0) {
    overheads.push_back({host, "audio", reason::codec, audio_track_bytes * audio_tracks});
  }
  const InputDetails& details = details_of(input);
  // A job that decodes the video has room for the one picture that is decoded when the file is opened.
  const Bytes picture = selection.renderings.empty() ? details.memory.picture : Bytes{};
  for (const auto& [stage, bytes] : {std::pair{"container index", index_bytes(job, input, selection)},
                                     std::pair{"large frames", picture + details.memory.packets}}) {
    if (bytes > Bytes{}) {
      overheads.push_back({host, stage, reason::process, bytes});
    }
  }
  return overheads;
}

/// A file that does not tell its length is taken to have a tenth of a bit for each pixel.
double frames_decoded(const MediaInfo& input, const Trim& trim) {
  const VideoTrack& video = *input.video;
  const Fraction fraction = video.frame_rate.value_or(default_frame_rate);
  const double rate = 1.0 * fraction.numerator / fraction.denominator;
  const Seconds length =
      input.duration
          ? Seconds{*input.duration}
          : Seconds{static_cast<double>(input.size.count()) * 80 / video.width / video.height / rate};
  const Seconds end = trim.end ? std::min(length, Seconds{*trim.end}) : length;
  return std::max((end - Seconds{trim.start.value_or(std::chrono::nanoseconds{})}).count(), 0.0) * rate;
}

void take_design(EngineChoice choice, Blueprint& blueprint) {
  VideoDesign& design = choice.design;
  Effective& effective = blueprint.plan.effective;
  effective.engine = choice.engine;
  effective.reason = std::move(choice.reason);
  effective.device = design.device;
  effective.decoder = factory_in(design.trunk, ElementSpec::Role::decoder);
  effective.encoder = factory_in(design.limbs.front().chain, ElementSpec::Role::encoder);
  blueprint.trunk = head_for(*blueprint.plan.input.video);
  blueprint.trunk.insert(blueprint.trunk.end(), design.trunk.begin(), design.trunk.end());
  blueprint.limbs = std::move(design.limbs);
  for (std::size_t index = 0; index < blueprint.limbs.size(); ++index) {
    Limb& limb = blueprint.limbs[index];
    const Rendering& rendering = blueprint.selection.renderings[index];
    EffectiveOutput& output = effective.outputs[rendering.place.output];
    output.video = output.video.value_or(limb.effective);
    if (rendering.segmented) {
      output.renditions.push_back(limb.effective);
    }
    limb.chain.insert(
        limb.chain.end(),
        {ElementSpec{"capsfilter"}.set("caps", muxed_caps(std::string{name_of(limb.effective.codec)})),
         ElementSpec{"fakesink"}.set("async", "false").set("enable-last-sample", "false")});
  }
}

}  // namespace

Job pinned_job(const JobPlan& plan) {
  Job job = plan.job;
  job.engine = plan.effective.engine;
  job.device = plan.effective.device;
  return job;
}

Result<Blueprint> make_blueprint(const Job& job, const MediaInfo& input) {
  return select_tracks(job, input).and_then([&](const Selection& selection) {
    return make_blueprint(job, input, selection);
  });
}

Result<Blueprint> make_blueprint(const Job& job, const MediaInfo& input, const Selection& selection) {
  Blueprint blueprint{
      {job, input, {.reason = "no video is made", .outputs = selection.outputs}, {}, selection.warnings},
      selection};
  std::vector<PoolNeeds> pools;
  std::vector<Holding> overheads = common_overheads(job, input, selection);
  if (!selection.renderings.empty()) {
    auto choice = check_size(input.video->width, input.video->height).and_then([&] {
      return choose_engine(job.engine, job.device,
                           {*input.video, selection.renderings, frames_decoded(input, job.trim),
                            std::hash<std::string>{}(job.outputs.front().path.native())});
    });
    if (!choice) {
      return fail(std::move(choice.error()));
    }
    pools = choice->design.pools;
    overheads.insert(overheads.end(), choice->design.overheads.begin(), choice->design.overheads.end());
    take_design(std::move(*choice), blueprint);
  }
  return plan_of(pools, overheads).map([&](Plan memory) {
    blueprint.plan.memory = std::move(memory);
    return std::move(blueprint);
  });
}

}  // namespace tidepool::pipeline
