#pragma once

#include <map>
#include <optional>

#include "service/pipeline/libav/times.h"

namespace tidepool::pipeline {

/// Puts the packets of a file's tracks on one clock, which starts at zero and does not jump.
class Timeline {
 public:
  /// `start` becomes zero; without one, the first time that is seen does. Within a `length` that the file
  /// states, no pause is a jump.
  Timeline(std::optional<Time> start, bool clock_jumps, std::optional<Time> length = {});

  /// Turns a packet's times into nanoseconds on this clock. Only pictures and sound are `continuous`.
  void place(AVPacket& packet, AVRational base, bool continuous);

 private:
  struct Track {
    Time offset;
    std::optional<Time> last;
  };

  void follow(Track& track, Time given, Time duration);

  bool clock_jumps_;
  std::optional<Time> length_;
  /// The one that the latest jump called for. Each track takes it up when the jump reaches it.
  std::optional<Time> offset_;
  std::optional<Time> end_;
  std::map<int, Track> tracks_;
};

}  // namespace tidepool::pipeline
