#pragma once

#include "service/pipeline/storage/staged_file.h"

namespace tidepool::pipeline {

/// The part of a video track that a player is to show, in the ticks of the track from the file's zero.
struct ShownRange {
  std::int64_t first_decoded = 0;
  std::int64_t start = 0;
  std::int64_t end = 0;
  std::int64_t ticks_per_second = 1;
};

/// Corrects the edit list of the video in a finished MP4, and the durations that follow from it. libavformat
/// shows a track from its first packet to its last, but frames may be shown before the first, and the last
/// may be there only for others to be decoded from.
[[nodiscard]] Result<> show_only(const ShownRange& range, const StagedFile& file);

}  // namespace tidepool::pipeline
