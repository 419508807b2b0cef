#pragma once

#include <optional>
#include <vector>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/element_spec.h"

namespace tidepool::pipeline {

/// The elements that one track goes through, from the demuxer to the muxer.
struct Branch {
  std::string track_id;
  std::vector<ElementSpec> chain;
};

/// A plan, and the elements that carry it out.
struct Blueprint {
  JobPlan plan;
  std::optional<Branch> video;
  std::vector<Branch> audio;
  /// Holds coded frames of the tracks that are ahead while the muxer waits for the one that is behind.
  ElementSpec interleaver;
};

/// Works everything out from a valid job and what the probe found. It reads no file.
[[nodiscard]] Result<Blueprint> make_blueprint(const Job& job, const MediaInfo& input);

/// A plan's job, with the engine and the device that were chosen for it.
[[nodiscard]] Job pinned_job(const JobPlan& plan);

}  // namespace tidepool::pipeline
