#include "service/pipeline/plan/execution_plan.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/backends/engine_choice.h"
#include "service/pipeline/backends/image_branch.h"
#include "service/pipeline/drawing/drawing_memory.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/input/video_caps.h"
#include "service/pipeline/output/shared_segments.h"
#include "service/pipeline/plan/common_overheads.h"
#include "service/pipeline/plan/select_images.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::pipeline {
namespace {

/// The elements before the decoder. The queue gives the decoder a thread of its own.
std::vector<ElementSpec> input_elements_for(const VideoTrack& track) {
  std::vector chain{ElementSpec{"queue"}
                        .set("max-size-buffers", 16)
                        .set("max-size-bytes", input_queue_bytes.count())
                        .set("max-size-time", 0)};
  if (const char* parser = coding_of(track).copied ? nullptr : parser_for(track.codec)) {
    chain.insert(chain.end(), {{parser}, ElementSpec{"capsfilter"}.set("caps", parsed_caps(track.codec))});
  }
  return chain;
}

/// Estimates how many frames the job decodes.
double frames_decoded(const MediaInfo& input, const Trim& trim) {
  const VideoTrack& video = *input.video;
  const Time length = input.details ? input.details->expected_length : input.duration.value_or(Time{});
  // Only decoding shows the times of a raw stream's frames, so all of those before the trim are decoded too.
  const Time start = video.timed ? trim.start.value_or(Time{}) : Time{};
  const Time end = std::min(length, trim.end.value_or(length));
  return in_seconds(std::max(end - start, Time{})) * value_of(video.frame_rate.value_or(default_frame_rate));
}

/// Memory peaks once the longest queue of frames has filled, and the reference frames have filled after it.
std::uint32_t warm_up_of(const VideoChain& video) {
  constexpr std::uint32_t most_references = 16;
  std::uint64_t longest = 0;
  for (const PoolNeeds& pool : video.pools) {
    for (const Need& need : pool.floor) {
      longest = std::max<std::uint64_t>(longest, need.frames);
    }
  }
  return std::max<std::uint64_t>(video.warm_up_frames, longest + most_references);
}

/// Corrects the overheads of each domain by the measurements of earlier jobs.
void calibrate(const VideoChain& video, std::vector<StageOverhead>& overheads, ExecutionPlan& plan) {
  const MeasurementStore store = MeasurementStore::usual();
  // An input that ends before the peak uses less memory, so it shares measurements only with inputs of its
  // length.
  std::string length;
  if (const std::optional<std::uint32_t> frames = details_of(plan.input).max_frames;
      frames && *frames < plan.warm_up_frames) {
    plan.warm_up_frames = *frames;
    length = fmt::format("{} frames", plan.warm_up_frames);
  }
  const auto correct = [&](const Domain& domain, const Margins& margins) {
    return plan.calibrations
        .emplace_back(domain, job_kind(plan, overheads, video.driver, domain) + length, margins, overheads)
        .apply(store, overheads);
  };
  plan.host_basis = correct(Domain::host(), video.host_margins);
  const auto on_gpu =
      std::ranges::find_if(video.overheads, [](const StageOverhead& held) { return !held.domain.is_host(); });
  if (on_gpu != video.overheads.end()) {
    plan.device_basis = correct(on_gpu->domain, video.device_margins);
  }
}

/// The encoder of the first video or, if there are only pictures, of the first of those.
std::string first_encoder(const VideoChain& video, std::span<const Rendition> renditions) {
  for (std::size_t index = 0; index < renditions.size(); ++index) {
    if (!renditions[index].images) {
      return std::ranges::find(video.branches[index].chain, ElementRole::encoder, &ElementSpec::role)
          ->factory;
    }
  }
  return image_encoder_name(renditions.front().images->format);
}

void take_choice(EngineChoice& choice, ExecutionPlan& plan) {
  VideoChain& video = choice.chain;
  plan.warm_up_frames = warm_up_of(video);
  Effective& effective = plan.effective;
  effective.engine = choice.engine;
  effective.reason = std::move(choice.reason);
  effective.device = video.device;
  effective.decoder =
      std::ranges::find(video.decode_chain, ElementRole::decoder, &ElementSpec::role)->factory;
  effective.encoder = first_encoder(video, plan.selection.renditions);
  plan.decoder_may_scale = video.decoder_may_scale;
  plan.decode_chain = input_elements_for(*plan.input.video);
  plan.decode_chain.insert(plan.decode_chain.end(), video.decode_chain.begin(), video.decode_chain.end());
  plan.branches = std::move(video.branches);
  for (std::size_t index = 0; index < plan.branches.size(); ++index) {
    Branch& branch = plan.branches[index];
    hide_url_secrets(branch.effective);
    const Rendition& rendition = plan.selection.renditions[index];
    const auto sink = ElementSpec{"fakesink"}.set("async", "false").set("enable-last-sample", "false");
    if (rendition.images) {
      branch.chain.push_back(sink);
      continue;
    }
    EffectiveOutput& output = effective.outputs[rendition.place.output];
    output.video = output.video.value_or(branch.effective);
    if (rendition.segmented) {
      output.renditions.push_back(branch.effective);
    }
    branch.chain.insert(
        branch.chain.end(),
        {ElementSpec{"capsfilter"}.set("caps", muxed_caps(std::string{name_of(branch.effective.codec)})),
         sink});
  }
}

}  // namespace

Job pinned_job(const JobPlan& plan) {
  Job job = plan.job;
  job.engine = plan.effective.engine;
  job.device = plan.effective.device;
  return job;
}

Result<ExecutionPlan> make_execution_plan(const Job& job, const MediaInfo& input) {
  return select_tracks(job, input).and_then([&](const TrackSelection& selection) {
    return make_execution_plan(job, input, selection);
  });
}

Result<ExecutionPlan> make_execution_plan(const Job& job, const MediaInfo& input,
                                          const TrackSelection& selection) {
  ExecutionPlan plan{
      {job, input, {.reason = "no video is made", .outputs = selection.outputs}, {}, selection.warnings},
      selection};
  VideoChain video;
  std::vector<StageOverhead> overheads = common_overheads(narrowed_to_posters(job), input, selection);
  const auto drawing = drawing_overheads(job, input, selection.renditions);
  if (!drawing) {
    return fail(drawing.error());
  }
  overheads.insert(overheads.end(), drawing->begin(), drawing->end());
  if (!selection.renditions.empty()) {
    auto choice = check_size(input.video->width, input.video->height).and_then([&] {
      return choose_engine(
          job.engine, job.device,
          {*input.video, selection.renditions, frames_decoded(input, job.trim),
           std::hash<std::string>{}(job.outputs.front().path.native()), details_of(input).max_frames});
    });
    if (!choice) {
      return fail(std::move(choice.error()));
    }
    take_choice(*choice, plan);
    video = std::move(choice->chain);
    // The audio and the video share one libavfilter.
    if (std::ranges::count(video.overheads, "libavfilter", &StageOverhead::stage) > 0) {
      std::erase_if(overheads, [](const StageOverhead& held) { return held.stage == "libavfilter"; });
    }
    overheads.insert(overheads.end(), video.overheads.begin(), video.overheads.end());
  }
  if (skips_gops(input, selection)) {
    overheads.push_back({.stage = "skipped video",
                         .reason = reason::queue,
                         .bytes = std::min(skipped_gop_bytes, input.size * 2 + mib(1)),
                         .follows_data = true});
  }
  describe_copies(selection, job, input, plan.effective);
  calibrate(video, overheads, plan);
  return plan_of(video.pools, overheads).map([&](Plan memory) {
    plan.memory = std::move(memory);
    return std::move(plan);
  });
}

JobPlan view_of(ExecutionPlan plan) {
  JobPlan view = static_cast<const JobPlan&>(plan);
  describe_shared_segments(view.effective);
  view.execution = std::make_shared<const ExecutionPlan>(std::move(plan));
  return view;
}

Result<ExecutionPlan> execution_plan_of(const JobPlan& view) {
  const ExecutionPlan* made = view.execution.get();
  const bool is_unchanged =
      made != nullptr && pinned_job(*made) == pinned_job(view) && made->input == view.input;
  return validate(view.job)
      .and_then(initialise)
      .and_then([&] { return is_unchanged ? *made : make_execution_plan(pinned_job(view), view.input); })
      .map([&](ExecutionPlan plan) {
        plan.job = view.job;
        plan.warnings = view.warnings;
        plan.effective.reason = view.effective.reason;
        plan.effective.adjustments = view.effective.adjustments;
        return plan;
      });
}

}  // namespace tidepool::pipeline
