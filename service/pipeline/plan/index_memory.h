#pragma once

#include "service/pipeline/plan/selection.h"

namespace tidepool::pipeline {

/// The most that the demuxer and the muxers hold for the files' indexes, tags and cover art. The outputs'
/// share depends on how much of the input the trim keeps.
[[nodiscard]] Bytes index_bytes(const Job& job, const MediaInfo& input, const TrackSelection& selection);

}  // namespace tidepool::pipeline
