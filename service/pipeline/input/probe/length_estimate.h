#pragma once

#include "service/pipeline/input/demux/container_reader.h"

// Estimates the length of a file for planning. `ContainerReader::analyze` must have been called.
namespace tidepool::pipeline {

using LayoutsByPid = std::map<int, AVChannelLayout>;

struct LengthEstimate {
  /// As in `MediaInfo::duration`.
  std::optional<Time> duration;
  /// Upper estimates for planning: the timeline's length, and how much of it is covered by packets.
  Time span{};
  Time content{};
  /// The best estimates of the length and, for a raw video stream, of the number of frames.
  Time expected{};
  double untimed_frames = 0;
  /// The widest channel layout that sampling met in each audio stream of a broadcast. The start of the file
  /// is not enough, because a film in 5.1 often follows announcements in stereo.
  LayoutsByPid widest_layouts;
};

/// If the header declares no plausible duration, this samples the bitrate at several positions.
[[nodiscard]] Result<LengthEstimate> measure_length(ContainerReader& reader);

/// Returns the best estimate of the length. The tracks must be known, since the frame rate of a raw stream is
/// found only by parsing it.
[[nodiscard]] Time expected_length_of(const LengthEstimate& lengths, const MediaInfo& input);

/// Reads a short input to its end and counts its video packets, each of which gives at most one frame.
/// Returns nothing for an input that has no video, is long enough to fill any encoder's lookahead, or is too
/// large to read quickly.
[[nodiscard]] std::optional<std::uint32_t> count_frames(ContainerReader& reader,
                                                        const LengthEstimate& lengths);

}  // namespace tidepool::pipeline
