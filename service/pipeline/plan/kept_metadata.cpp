#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/pipeline/input/details.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/output/metadata.h"
#include "service/pipeline/plan/picture.h"
#include "service/pipeline/plan/selection.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::pipeline {
namespace {

struct TrackRole {
  int dispositions;
  const char* name;
  /// The muxers that can write this role.
  std::string_view muxers;
};

constexpr auto track_roles = std::to_array<TrackRole>({
    {AV_DISPOSITION_FORCED, "forced", "mp4 matroska webm"},
    {AV_DISPOSITION_COMMENT, "commentary", "mp4 matroska"},
    {AV_DISPOSITION_HEARING_IMPAIRED | AV_DISPOSITION_CAPTIONS, "for the hard of hearing",
     "mp4 matroska mpegts"},
    {AV_DISPOSITION_VISUAL_IMPAIRED | AV_DISPOSITION_DESCRIPTIONS, "a description for the blind",
     "mp4 matroska mpegts"},
});

class MetadataSelector {
 public:
  MetadataSelector(const Output& output, const MediaInfo& input, std::vector<Warning>& warnings)
      : output_(output), container_(*container_of(output.path)), input_(input), warnings_(warnings) {}

  [[nodiscard]] Projection select_projection(VideoOrigin video) const {
    Projection kept = coding_of(*input_.video).projection;
    // Rotating a picture moves its views, so the stereo and spherical metadata would be wrong. A copy is not
    // rotated.
    const bool upright = video == VideoOrigin::copied || input_.video->orientation == Orientation::upright;
    const auto drop_mark = [&](std::string& mark, const char* what) {
      if (!std::exchange(mark, {}).empty()) {
        drop(warning::metadata_dropped, what,
             upright ? cannot_hold() : "which does not fit the turned picture");
      }
    };
    if (!container_.holds_projection() || !upright) {
      drop_mark(kept.spherical, "the mark of 360-degree video");
    }
    if (!container_.holds_projection() || !upright ||
        (!kept.plain_stereo && !container_.is_muxed_by("matroska"))) {
      drop_mark(kept.stereo, kept.plain_stereo ? "the mark of 3D video"
                                               : "the mark of 3D video in this arrangement of views");
    }
    if (kept.anaglyph) {
      drop(warning::metadata_dropped, "the mark of 3D video as an anaglyph", "which cannot be written");
    }
    return kept;
  }

  [[nodiscard]] bool select_timecode() const {
    if (output_.metadata == MetadataPolicy::none) {
      return false;
    }
    const std::string& timecode = details_of(input_).timecode;
    const Fraction rate = input_.video->frame_rate.value_or(default_frame_rate);
    const bool kept = container_.holds_timecode() && !timecode_after(timecode, rate, {}).empty();
    if (!timecode.empty() && !kept) {
      drop(warning::metadata_dropped, "the timecode",
           container_.holds_timecode() ? "which does not fit the frame rate" : cannot_hold());
    }
    return kept;
  }

  [[nodiscard]] bool select_fonts(const EffectiveOutput& tracks) const {
    const std::string fonts = describe_attachments(details_of(input_).attachments, true);
    const bool has_ass =
        lists(container_.subtitles, "ass") && std::ranges::any_of(tracks.subtitles, [&](std::uint32_t track) {
          return input_.subtitles[track].codec == "ass";
        });
    const bool burns = std::ranges::any_of(
        videos_of(output_), [](const VideoSettings& video) { return video.burn_subtitles.has_value(); });
    if (!fonts.empty() && !has_ass && !burns && output_.subtitles && !container_.is_extract()) {
      drop(warning::track_dropped, fonts, "since fonts are kept only with ASS subtitles in .mkv");
    }
    return has_ass && !fonts.empty();
  }

  void check_ambisonics(const EffectiveOutput& tracks) const {
    for (const EffectiveAudio& audio : tracks.audio) {
      if (details_of(input_).ambisonic.contains(input_.audio[audio.track].stream)) {
        drop(warning::metadata_dropped, fmt::format("the mark of audio track {} as ambisonic", audio.track),
             "so that its channels play as ordinary ones");
      }
    }
  }

  void check_roles(const EffectiveOutput& tracks) const {
    // A role tells a track from the others in its file.
    if (container_.is_extract()) {
      return;
    }
    for (const EffectiveAudio& audio : tracks.audio) {
      check_roles_of(input_.audio[audio.track].stream, fmt::format("audio track {}", audio.track));
    }
    for (const std::uint32_t track : tracks.subtitles) {
      check_roles_of(input_.subtitles[track].stream, fmt::format("subtitle track {}", track));
    }
  }

 private:
  void check_roles_of(std::uint32_t stream, const std::string& track) const {
    const auto& dispositions = details_of(input_).dispositions;
    const int stated = dispositions.contains(stream) ? dispositions.at(stream) : 0;
    for (const TrackRole& role : track_roles) {
      if ((stated & role.dispositions) != 0 && !lists(role.muxers, container_.muxer)) {
        drop(warning::metadata_dropped, fmt::format("the mark of {} as {}", track, role.name), cannot_hold());
      }
    }
  }

  [[nodiscard]] std::string cannot_hold() const {
    return fmt::format("which {} cannot hold", container_.name());
  }

  void drop(const char* code, const std::string& what, const std::string& why) const {
    warnings_.push_back({code, fmt::format("left out of '{}': {}, {}", shown(output_.path), what, why)});
  }

  const Output& output_;
  const Container& container_;
  const MediaInfo& input_;
  std::vector<Warning>& warnings_;
};

}  // namespace

KeptMetadata select_metadata(const Output& output, const EffectiveOutput& tracks, VideoOrigin video,
                             const MediaInfo& input, std::vector<Warning>& warnings) {
  const MetadataSelector selector{output, input, warnings};
  selector.check_ambisonics(tracks);
  selector.check_roles(tracks);
  const bool has_video = video != VideoOrigin::none;
  return {has_video ? selector.select_projection(video) : Projection{},
          has_video && selector.select_timecode(), selector.select_fonts(tracks),
          output.metadata == MetadataPolicy::keep};
}

}  // namespace tidepool::pipeline
