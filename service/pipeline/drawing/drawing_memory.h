#pragma once

#include <span>
#include <vector>

#include "service/pipeline/backends/video_chain.h"

namespace tidepool::pipeline {

/// The host memory for the overlays and burned-in subtitles of a job's renditions, besides their frames and
/// libavfilter. Fails as `check_drawings` does.
[[nodiscard]] Result<std::vector<StageOverhead>> drawing_overheads(const Job& job, const MediaInfo& input,
                                                                   std::span<const Rendition> renditions);

}  // namespace tidepool::pipeline
