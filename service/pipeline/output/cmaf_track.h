#pragma once

#include <span>
#include <string>
#include <vector>

#include "service/pipeline/output/segmenter.h"

namespace tidepool::pipeline {

/// In bits a second.
struct Bandwidth {
  double peak = 0;
  double average = 0;
};

/// One finished track of a package, as both HLS and DASH describe it.
struct CmafTrack {
  const OutputTrack* track;
  /// The prefix of its file names.
  std::string name;
  /// As in RFC 6381. Empty for subtitles.
  std::string codec;
  /// The ticks in a second of the segments' timestamps. Zero for subtitles.
  std::uint32_t timescale = 0;
  std::vector<MediaSegment> segments;

  [[nodiscard]] std::string playlist_name() const { return name + ".m3u8"; }
  [[nodiscard]] std::string init_name() const { return name + "-init.mp4"; }
  [[nodiscard]] std::string segment_name(std::size_t index) const;
  /// The WebVTT file for DASH, whose cues count from the start of the period.
  [[nodiscard]] std::string dash_text_name() const { return name + "-dash.vtt"; }

  [[nodiscard]] Bandwidth bandwidth() const;
  /// Whether a segment has frames that are shown before its keyframe, and may need the segment before.
  [[nodiscard]] bool has_open_gops() const;
  /// Whether the source has the track on by default, or marks it with any of the other dispositions.
  [[nodiscard]] bool is_marked(int dispositions) const { return (track->disposition & dispositions) != 0; }
  /// As in RFC 5646, which wants two letters where a language has them. Empty if the track's language is
  /// unknown, or is not a language tag.
  [[nodiscard]] std::string language() const;
  /// The start of the track's title as valid UTF-8, with spaces in place of control characters and line
  /// breaks.
  [[nodiscard]] std::string title() const;
};

/// The tracks of one kind, in their order.
[[nodiscard]] std::vector<const CmafTrack*> tracks_of_type(std::span<const CmafTrack> tracks,
                                                           AVMediaType type);
/// The track that plays unless the viewer chooses another: the source's default track, or else the first
/// without a role. It is null for subtitles that the source does not have on.
[[nodiscard]] const CmafTrack* default_track(const std::vector<const CmafTrack*>& group);

}  // namespace tidepool::pipeline
