#pragma once

#include "service/pipeline/input/details.h"
#include "service/pipeline/input/probe/length_estimate.h"

namespace tidepool::pipeline {

/// Reads packets until every track is identified, and adds the tracks to `info` and `details`. `details` must
/// already have its lengths, memory and attachments. It fails if the video, or every track, is unreadable.
[[nodiscard]] Result<> probe_tracks(ContainerReader& reader, const LayoutsByPid& widest_layouts,
                                    const std::string& name, MediaInfo& info, InputDetails& details);

}  // namespace tidepool::pipeline
