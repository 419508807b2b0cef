#pragma once

#include <vector>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// MP4 shows one cue of text at a time. This cuts cues that overlap into parts that do not, each with the
/// lines of all that are on the screen.
class CueFlattener {
 public:
  /// Cues come in the order of their starts, and null ends them. The result is the parts that are now
  /// settled.
  [[nodiscard]] std::vector<Packet> take(Packet cue);

 private:
  [[nodiscard]] Packet joined() const;

  std::vector<Packet> showing_;
  /// Where the last part ends.
  std::int64_t settled_ = INT64_MIN;
};

}  // namespace tidepool::pipeline
