#pragma once

#include <vector>

#include "service/pipeline/plan/selection.h"

namespace tidepool::pipeline {

/// The most coded video that waits for the decoder.
inline constexpr Bytes input_queue_bytes = mib(2);

/// What a job holds on the host whichever engine does its video: the process, the containers and the audio.
[[nodiscard]] std::vector<Holding> common_overheads(const Job& job, const MediaInfo& input,
                                                    const Selection& selection);

}  // namespace tidepool::pipeline
