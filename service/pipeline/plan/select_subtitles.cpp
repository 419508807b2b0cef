#include "service/pipeline/input/details.h"
#include "service/pipeline/plan/output_selection.h"
#include "service/pipeline/spec/drawing_settings.h"

namespace tidepool::pipeline {

Result<> select_subtitles(const OutputSelection& to) {
  for (std::uint32_t track = 0; to.output.subtitles && track < to.input.subtitles.size(); ++track) {
    // A player would show the track a second time, over the picture that has it.
    if (!to.output.subtitle_tracks && to.input.video && !to.container.video.empty() &&
        burns_subtitle_track(to.output, track)) {
      continue;
    }
    const SubtitleTrack& source = to.input.subtitles[track];
    if (details_of(to.input).telemetry.contains(source.stream)) {
      to.drop(warning::subtitles_dropped,
              fmt::format("subtitle track {}, which is a camera's telemetry, with its positions", track));
    } else if (lists(to.container.subtitles, source.codec) || (source.text && to.container.holds_text())) {
      to.effective.subtitles.push_back(track);
    } else {
      to.drop(warning::subtitles_dropped, fmt::format("subtitle track {} ({}), which {} cannot hold", track,
                                                      source.codec, to.container.name()));
    }
  }
  return {};
}

}  // namespace tidepool::pipeline
