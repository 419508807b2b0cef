#pragma once

#include <algorithm>

#include <fmt/format.h>
#include <tidepool/pipeline/job.h>

#include "service/pipeline/fields.h"

namespace tidepool::pipeline {

/// Whether anything is drawn over the video.
[[nodiscard]] inline bool has_drawings(const VideoSettings& video) {
  return video.burn_subtitles || (video.overlays && !video.overlays->empty());
}

/// Calls `visit(settings, JSON pointer)` for each output's video and for each of its renditions. `job` may be
/// const or not.
template <class AnyJob, class Visit>
void for_each_video_of(AnyJob& job, const Visit& visit) {
  for (std::size_t output = 0; output < job.outputs.size(); ++output) {
    visit(job.outputs[output].video, output_field("video", output));
    for (std::size_t index = 0; auto& rendition : job.outputs[output].renditions) {
      visit(rendition, output_field(fmt::format("renditions/{}", index++), output));
    }
  }
}

/// Whether an output, or any rendition of it, has this subtitle track of the input burned in.
[[nodiscard]] inline bool burns_subtitle_track(const Output& output, std::uint32_t track) {
  const auto burns = [&](const VideoSettings& own) {
    const auto& burned = own.burn_subtitles ? own.burn_subtitles : output.video.burn_subtitles;
    return burned && burned->track == track;
  };
  return output.renditions.empty() ? burns(output.video) : std::ranges::any_of(output.renditions, burns);
}

}  // namespace tidepool::pipeline
