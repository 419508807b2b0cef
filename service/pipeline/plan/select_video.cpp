#include <algorithm>
#include <cmath>

#include "service/pipeline/output/segmenter.h"
#include "service/pipeline/plan/copy_rules.h"
#include "service/pipeline/plan/output_selection.h"
#include "service/pipeline/spec/video_fields.h"

namespace tidepool::pipeline {
namespace {

std::string size_asked_for(const Rendition& rendition) {
  return rendition.settings.resolution
             ? fmt::format("{}p", *rendition.settings.resolution)
             : fmt::format("{}x{}", rendition.picture.width, rendition.picture.height);
}

/// Drops the renditions that would be scaled up. If all of them would be, the smallest is made at the
/// source's size.
void make_ladder(const OutputSelection& to, std::vector<Rendition>& renditions) {
  if (has_size(to.output.video) && !to.output.renditions.empty() &&
      std::ranges::all_of(to.output.renditions, has_size)) {
    to.selection.warnings.push_back(
        {warning::size_unused,
         fmt::format("each rendition of '{}' has a size of its own, so that of its video has no effect",
                     to.name())});
  }
  const VideoTrack& source = *to.input.video;
  const auto is_enlarged = [&](const Rendition& rendition) {
    return exceeds_source(source, rendition.settings);
  };
  if (std::ranges::all_of(renditions, is_enlarged)) {
    Rendition& smallest = *std::ranges::min_element(renditions, {}, [](const Rendition& rendition) {
      return rendition.settings.resolution.value_or(rendition.picture.height);
    });
    const std::string asked = size_asked_for(smallest);
    smallest.settings.width = smallest.settings.height = smallest.settings.resolution = std::nullopt;
    smallest.picture = picture_for(source, smallest.settings).value_or(smallest.picture);
    to.drop(warning::rendition_dropped, fmt::format("{}, which is made at the source's {}x{} instead", asked,
                                                    smallest.picture.width, smallest.picture.height));
  }
  for (const Rendition& rendition : renditions) {
    if (is_enlarged(rendition)) {
      to.drop(warning::rendition_dropped, size_asked_for(rendition) + ", which is larger than the source");
    }
  }
  std::erase_if(renditions, is_enlarged);
}

/// Gives each rendition the `keyframe_interval` that puts its keyframes at the same times as the others'. The
/// job's own interval counts the frames of the fastest rendition.
void align_keyframes(const OutputSelection& to, std::vector<Rendition>& renditions) {
  const auto rate_of = [](const Rendition& rendition) { return value_of(rendition.picture.frame_rate); };
  const double fastest = rate_of(*std::ranges::max_element(renditions, {}, rate_of));
  const double segment = in_seconds(to.output.segment_length.value_or(default_segment_length));
  for (Rendition& rendition : renditions) {
    std::optional<std::uint32_t>& interval = rendition.settings.keyframe_interval;
    const double seconds = interval ? *interval / fastest : segment;
    interval = static_cast<std::uint32_t>(std::max(std::lround(seconds * rate_of(rendition)), 1L));
  }
}

void add_video_reason(const OutputSelection& to, const std::string& clause) {
  to.effective.video_reason += (to.effective.video_reason.empty() ? "" : "; ") + clause;
}

/// Decides whether a rendition with `copy_if_possible` is copied, and notes why.
bool choose_copy(const OutputSelection& to, const Rendition& rendition, std::size_t ladder, bool has_copy) {
  std::optional<std::string> obstacle = reason_to_encode(to, rendition, ladder);
  if (!obstacle && has_copy) {
    obstacle = "another rendition is the copy";
  }
  add_video_reason(to, (ladder > 1 ? fmt::format("for {}, ", size_asked_for(rendition)) : "") +
                           obstacle.value_or("the source already meets the settings"));
  return !obstacle;
}

/// Adds each rendition to the videos that are copied, or to those that are encoded.
Result<> copy_or_encode(const OutputSelection& to, const std::vector<Rendition>& renditions) {
  const VideoTrack& source = *to.input.video;
  const auto is_copy = [](const Rendition& rendition) { return rendition.settings.codec == Codec::copy; };
  bool has_copy = std::ranges::any_of(renditions, is_copy);
  for (std::size_t position = 0; position < renditions.size(); ++position) {
    const Rendition& rendition = renditions[position];
    const bool copies = is_copy(rendition) || (rendition.settings.copy_if_possible.value_or(false) &&
                                               choose_copy(to, rendition, renditions.size(), has_copy));
    if (const Result<> possible = copies ? check_copy(source, to.container) : check_encodable_colours(source);
        !possible) {
      return fail(rendition.place.locate(possible.error()));
    }
    if (copies) {
      to.selection.copies.push_back({rendition.place, position});
    } else {
      to.selection.renditions.push_back(rendition);
    }
    has_copy = has_copy || copies;
  }
  if (has_copy) {
    warn_of_copy(to);
    // Finding that keyframe may mean reading the input up to it, which is left to the run.
    if (const Time start = to.job.trim.start.value_or(Time{}); start > Time{}) {
      add_video_reason(
          to, fmt::format("the copy starts at the last keyframe at or before {:g} s", in_seconds(start)));
    }
  }
  return {};
}

}  // namespace

Result<> select_video(const OutputSelection& to) {
  if (!to.input.video) {
    if (to.output.video != VideoSettings{} || !to.output.renditions.empty()) {
      to.selection.warnings.push_back(
          {warning::no_video,
           fmt::format("the input has no video, so the video settings of '{}' do not apply", to.name())});
    }
    return {};
  }
  if (to.container.video.empty()) {
    if (!to.container.is_extract() || to.output.video != VideoSettings{}) {
      to.drop(warning::track_dropped, fmt::format("the video, which {} does not hold", to.container.name()));
    }
    return {};
  }
  std::vector<Rendition> renditions;
  for (const VideoSettings& settings : videos_of(to.output)) {
    const OutputIndex place{to.index, to.output.renditions.empty()
                                          ? std::nullopt
                                          : std::optional{static_cast<std::uint32_t>(renditions.size())}};
    const auto picture = picture_for(*to.input.video, settings);
    if (!picture) {
      return fail(place.locate(picture.error()));
    }
    renditions.push_back({place, settings, *picture, to.container.is_package()});
  }
  if (to.container.is_package()) {
    make_ladder(to, renditions);
    align_keyframes(to, renditions);
  }
  return copy_or_encode(to, renditions);
}

}  // namespace tidepool::pipeline
