#pragma once

#include <vector>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/plan/measurements/calibration.h"
#include "service/pipeline/plan/selection.h"

namespace tidepool::pipeline {

/// Everything that is decided about a job before it runs. The `JobPlan` part is what users see of it. The
/// decode chain and the branches are empty when the job encodes no video.
struct ExecutionPlan : JobPlan {
  TrackSelection selection;
  /// The elements from the input's packets to decoded frames.
  std::vector<ElementSpec> decode_chain;
  /// See `VideoChain::decoder_may_scale`.
  bool decoder_may_scale = false;
  /// The elements from decoded frames to a sink, for each of the selection's renditions.
  std::vector<Branch> branches;
  /// One for the host, and one for the GPU if the job uses one.
  std::vector<Calibration> calibrations;
  /// The job's memory has reached its peak once this many frames are encoded.
  std::uint32_t warm_up_frames = 0;
};

/// Plans a valid job from what the probe found. It does not read the input.
[[nodiscard]] Result<ExecutionPlan> make_execution_plan(const Job& job, const MediaInfo& input);
/// Plans a job whose outputs are already decided, as they are when the stream changes its format midway.
[[nodiscard]] Result<ExecutionPlan> make_execution_plan(const Job& job, const MediaInfo& input,
                                                        const TrackSelection& selection);

/// The public view of a plan, which keeps the plan alive.
[[nodiscard]] JobPlan view_of(ExecutionPlan plan);
/// The plan behind a view. A view is a plain struct, so if the caller has edited it, it is planned again.
[[nodiscard]] Result<ExecutionPlan> execution_plan_of(const JobPlan& view);

/// The plan's job, restricted to the engine and the device that were chosen for it.
[[nodiscard]] Job pinned_job(const JobPlan& plan);

}  // namespace tidepool::pipeline
