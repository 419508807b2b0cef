#pragma once

#include <map>
#include <optional>

#include "service/pipeline/libav/times.h"

namespace tidepool::pipeline {

/// Maps the timestamps of all tracks to one clock, which starts at zero and has no jumps.
class InputTimeline {
 public:
  /// A pause in all tracks longer than `max_pause`, or a step back longer than `max_step_back`, is treated as
  /// a timestamp jump.
  static constexpr Time max_pause = std::chrono::seconds{10};
  static constexpr Time max_step_back = std::chrono::milliseconds{500};

  /// `start` is mapped to zero. Without it, the first timestamp is. A pause that ends within the declared
  /// `length` is never treated as a jump.
  InputTimeline(std::optional<Time> start, bool clock_jumps, std::optional<Time> length = {});

  /// Converts a packet's times to nanoseconds on this clock. `continuous` is true for video and audio.
  /// Returns whether the track's timestamps jumped at this packet.
  bool place(AVPacket& packet, AVRational base, bool continuous);
  /// Reports that `length` of a track was lost after its last packet, so that the gap is not treated as a
  /// jump.
  void bridge(int track, Time length);
  /// Reports a seek, with no jump on the way, to where the furthest track is at about `time`.
  void skip_to(Time time);

  /// What is added to the file's timestamps since the latest jump.
  [[nodiscard]] std::optional<Time> offset() const { return offset_; }
  /// Whether every track has followed the latest jump, or will follow it because it has paused.
  [[nodiscard]] bool has_one_clock() const;

 private:
  struct TrackClock {
    Time offset;
    std::optional<Time> last;
  };

  void follow(TrackClock& track, Time given, Time duration);

  bool clock_jumps_;
  std::optional<Time> length_;
  /// The offset after the latest jump. Each track adopts it when its own timestamps jump.
  std::optional<Time> offset_;
  std::optional<Time> end_;
  std::map<int, TrackClock> tracks_;
};

}  // namespace tidepool::pipeline
