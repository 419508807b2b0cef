#pragma once

#include <deque>
#include <optional>

#include "service/pipeline/libav/times.h"

namespace tidepool::pipeline {

/// Removes jitter from the timestamps of decoded audio. Cameras and recorders often stamp packets on arrival,
/// several at once, although the audio is continuous. So a gap or an overlap is accepted only to the extent
/// that all frames of the next few seconds confirm it.
class JitterFilter {
 public:
  /// An offset below this is not noticeable as a lip-sync error, and it exceeds the rounding of any
  /// container.
  static constexpr Time tolerance = std::chrono::milliseconds{40};

  /// Adds the next frame's timestamp, if it has one, and its duration.
  void push(std::optional<Time> start, Time length);

  /// Whether the oldest frame's time can be decided without more frames.
  [[nodiscard]] bool is_ready() const;
  /// Removes the oldest frame, ready or not, and returns its time. Returns nothing if the frame directly
  /// follows the previous one. `ended` means that no more frames will come.
  [[nodiscard]] std::optional<Time> pop(bool ended);

 private:
  /// Bursts up to this length are smoothed.
  static constexpr Time max_jitter = std::chrono::seconds{3};

  struct QueuedFrame {
    /// The frame's timestamp minus the duration of all earlier frames. It is constant in continuous audio.
    std::optional<Time> origin;
    Time length;
  };

  /// Returns the origin closest to the current one that lies within the range of the waiting frames' origins.
  [[nodiscard]] Time confirmed_origin() const;

  std::deque<QueuedFrame> waiting_;
  std::optional<Time> origin_;
  /// The largest delay seen so far in the timestamps of continuous audio.
  Time largest_delay_{};
  Time pushed_{};
  Time popped_{};
};

}  // namespace tidepool::pipeline
