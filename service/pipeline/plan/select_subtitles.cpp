#include <numeric>

#include "service/pipeline/fields.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/plan/output_selection.h"
#include "service/pipeline/spec/drawing_settings.h"

namespace tidepool::pipeline {
namespace {

/// Names the track and says why the output cannot take it, or returns nothing if it can.
std::string subtitle_obstacle(const OutputSelection& to, std::uint32_t track) {
  const SubtitleTrack& source = to.input.subtitles[track];
  if (details_of(to.input).telemetry.contains(source.stream)) {
    return fmt::format("subtitle track {}, which is a camera's telemetry, with its positions", track);
  }
  if (!lists(to.container.subtitles, source.codec) && !(source.text && to.container.holds_text())) {
    return fmt::format("subtitle track {} ({}), which {}{} cannot hold", track, source.codec,
                       !source.text && to.container.holds_text() ? "is not text, and which " : "",
                       to.container.name());
  }
  if (to.container.one_track && !to.effective.subtitles.empty()) {
    return fmt::format("subtitle track {}, since {} holds one track; choose it with subtitle_tracks", track,
                       to.container.name());
  }
  return {};
}

}  // namespace

Result<> select_subtitles(const OutputSelection& to) {
  const bool takes_none =
      !to.output.subtitles || (to.container.is_extract() && !to.container.is_subtitle_file());
  std::vector<std::uint32_t> tracks(takes_none ? 0 : to.input.subtitles.size());
  std::iota(tracks.begin(), tracks.end(), 0);
  // A player would show a track that is burned in a second time, over the picture that has it.
  if (to.input.video && !to.container.video.empty()) {
    std::erase_if(tracks, [&](std::uint32_t track) { return burns_subtitle_track(to.output, track); });
  }
  if (to.output.metadata == MetadataPolicy::none) {
    std::erase_if(tracks, [&](std::uint32_t track) {
      return details_of(to.input).telemetry.contains(to.input.subtitles[track].stream);
    });
  }
  const std::string field = output_field("subtitle_tracks", to.index);
  for (const std::uint32_t track : to.output.subtitle_tracks.value_or(tracks)) {
    if (track >= to.input.subtitles.size()) {
      return fail(errc::invalid_job,
                  fmt::format("there is no subtitle track {}: the input has {}, counted from 0", track,
                              to.input.subtitles.size()),
                  field);
    }
    if (const std::string obstacle = subtitle_obstacle(to, track); obstacle.empty()) {
      to.effective.subtitles.push_back(track);
    } else if (to.output.subtitle_tracks) {
      return fail(errc::unsupported_setting, fmt::format("'{}' cannot take {}", to.name(), obstacle), field);
    } else {
      to.drop(warning::subtitles_dropped, obstacle);
    }
  }
  if (to.container.is_subtitle_file() && to.effective.subtitles.empty()) {
    return fail(tracks.empty() ? errc::invalid_job : errc::unsupported_setting,
                fmt::format("'{}' would be empty: {}{}", to.name(),
                            tracks.empty() ? "the input has no subtitle track"
                                           : "it cannot take " + subtitle_obstacle(to, 0),
                            to.container.is_muxed_by("webvtt") ? ". For a storyboard, set images" : ""),
                output_field("path", to.index));
  }
  return {};
}

}  // namespace tidepool::pipeline
