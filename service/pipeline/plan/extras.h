#pragma once

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline {

/// What an output keeps of the input beside its tracks.
struct Extras {
  Projection projection;
  bool timecode = false;
  /// The attached fonts, for ASS subtitles.
  bool fonts = false;
};

/// Chooses them for an output whose tracks are chosen, and adds a warning for each that it cannot keep.
[[nodiscard]] Extras select_extras(const Output& output, const EffectiveOutput& tracks, bool has_video,
                                   const MediaInfo& input, std::vector<Warning>& warnings);

}  // namespace tidepool::pipeline
