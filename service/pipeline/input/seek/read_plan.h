#pragma once

#include <atomic>
#include <deque>

#include "service/pipeline/input/timeline_reader.h"

namespace tidepool::pipeline {

struct PlannedSeek {
  /// The seek is made once `TimelineReader::packets` has reached this.
  std::uint64_t after_packets = 0;
  SeekPoint point;
};

/// How a reader gets to the start of a trim. It reads the file between its seeks, because the timeline
/// depends on the packets on both sides of each jump of the clock.
struct ReadPlan {
  std::deque<PlannedSeek> seeks;
  /// How many of the video packets that are read come before the keyframe at which decoding starts.
  std::uint64_t video_to_skip = 0;
};

/// Whether a trim in this file can seek. `input` has the tracks that the probe found.
[[nodiscard]] bool can_seek(const ContainerReader& reader, const MediaInfo& input);

/// Plans the reading of `scope` for a reader that has returned no packet yet. If an index makes a seek
/// certain, the reader seeks at once. Otherwise a second reader tries the plan out, and increments `movement`
/// as it goes.
[[nodiscard]] Result<ReadPlan> plan_reading(const TimelineReader& reader, const ReadScope& scope,
                                            std::atomic<std::uint64_t>& movement);

}  // namespace tidepool::pipeline
