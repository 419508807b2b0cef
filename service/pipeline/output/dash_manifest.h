#pragma once

#include "service/pipeline/output/cmaf_track.h"

// The text of a static MPD (ISO/IEC 23009-1) with one period.
namespace tidepool::pipeline::dash {

/// The tracks of a package, on their one timeline. The segments have no edit lists, so their time zero is the
/// first decoding time. The period starts later, with the first picture or the first sample after the
/// priming.
struct DashPresentation {
  std::span<const CmafTrack> tracks;
  /// The packet time that is zero in the segments.
  Time zero;

  /// When the period starts, in the segments' time. It is rounded down, so that a player's own rounding
  /// cannot put the first keyframe before the period and drop it.
  [[nodiscard]] std::chrono::milliseconds period_start() const;
};

/// `folder` is the relative URL of the tracks' files. `comments` are whole lines, which go near the start.
[[nodiscard]] std::string manifest(const DashPresentation& presentation, const std::string& folder,
                                   const std::string& comments);

/// Makes every cue of a WebVTT file so much earlier. Players apply no offset to a plain WebVTT file.
[[nodiscard]] std::string with_earlier_cues(std::string_view webvtt, std::chrono::milliseconds shift);

}  // namespace tidepool::pipeline::dash
