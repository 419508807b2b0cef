#pragma once

#include <vector>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/engine.h"
#include "service/pipeline/plan/extras.h"

namespace tidepool::pipeline {

/// What a job makes of each of the input's tracks, before any engine is chosen.
struct Selection {
  /// In the order of the outputs, and of their renditions.
  std::vector<Rendition> renditions;
  /// With their sound and subtitles.
  std::vector<EffectiveOutput> outputs;
  /// One for each output.
  std::vector<Extras> extras;
  std::vector<Warning> warnings;
};

/// The job must be valid. It reads no file.
[[nodiscard]] Result<Selection> select_tracks(const Job& job, const MediaInfo& input);

}  // namespace tidepool::pipeline
