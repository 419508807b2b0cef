#pragma once

#include <vector>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/video_chain.h"
#include "service/pipeline/plan/kept_metadata.h"

namespace tidepool::pipeline {

/// What becomes of each of the input's tracks. This is decided before an engine is chosen.
struct TrackSelection {
  /// The videos to encode, in the order of the outputs and of their renditions.
  std::vector<Rendition> renditions;
  /// The audio and subtitle tracks of each output.
  std::vector<EffectiveOutput> outputs;
  /// One for each output.
  std::vector<KeptMetadata> metadata;
  std::vector<Warning> warnings;
};

/// The job must be valid. This reads no file.
[[nodiscard]] Result<TrackSelection> select_tracks(const Job& job, const MediaInfo& input);

}  // namespace tidepool::pipeline
