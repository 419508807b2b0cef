#pragma once

#include <vector>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/plan/measurements/calibration.h"
#include "service/pipeline/plan/selection.h"

namespace tidepool::pipeline {

/// A plan, and the elements that carry out its video. They are empty when it makes none.
struct Blueprint {
  JobPlan plan;
  Selection selection;
  /// From the file's packets to decoded frames.
  std::vector<ElementSpec> decode_chain;
  /// One for each of the selection's renditions, from the decode chain to a sink.
  std::vector<Branch> branches;
  /// One for the host, and one for the GPU if there is one.
  std::vector<Calibration> calibrations;
  /// A job that has encoded this many frames has come to its peak.
  std::uint32_t warm_up_frames = 0;
};

/// Works everything out from a valid job and what the probe found. It does not read the input.
[[nodiscard]] Result<Blueprint> make_blueprint(const Job& job, const MediaInfo& input);
/// The same with the outputs settled, as for a stream that has changed midway.
[[nodiscard]] Result<Blueprint> make_blueprint(const Job& job, const MediaInfo& input,
                                               const Selection& selection);

/// A plan's job, with the engine and the device that were chosen for it.
[[nodiscard]] Job pinned_job(const JobPlan& plan);

}  // namespace tidepool::pipeline
