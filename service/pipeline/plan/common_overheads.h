#pragma once

#include <vector>

#include "service/pipeline/plan/selection.h"

namespace tidepool::pipeline {

/// The most coded video that may be queued before the decoder.
inline constexpr Bytes input_queue_bytes = mib(2);

/// The host memory that a job needs on any engine: for the process, the containers and the audio.
[[nodiscard]] std::vector<StageOverhead> common_overheads(const Job& job, const MediaInfo& input,
                                                          const TrackSelection& selection);

}  // namespace tidepool::pipeline
