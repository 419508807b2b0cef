#pragma once

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline {

/// The metadata and attachments that an output keeps from the input.
struct KeptMetadata {
  Projection projection;
  bool timecode = false;
  /// Whether the attached fonts are kept, which ASS subtitles need.
  bool fonts = false;
};

/// Decides what an output keeps, once its tracks are chosen. It adds a warning for each item that the output
/// cannot keep.
[[nodiscard]] KeptMetadata select_metadata(const Output& output, const EffectiveOutput& tracks,
                                           bool has_video, const MediaInfo& input,
                                           std::vector<Warning>& warnings);

}  // namespace tidepool::pipeline
