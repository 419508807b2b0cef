#pragma once

#include <vector>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// Splits overlapping text cues into consecutive ones, because MP4 shows only one cue at a time. Each output
/// cue has the lines of all cues that are on screen during it.
class CueFlattener {
 public:
  /// Takes the cues in the order of their start times, and null after the last. Returns the output cues that
  /// later input can no longer change.
  [[nodiscard]] std::vector<Packet> take(Packet cue);

 private:
  [[nodiscard]] Packet joined() const;

  std::vector<Packet> showing_;
  /// The end time of the last output cue.
  std::int64_t output_end_ = INT64_MIN;
};

}  // namespace tidepool::pipeline
