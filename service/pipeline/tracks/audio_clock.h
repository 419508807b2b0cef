#pragma once

#include <optional>
#include <utility>

#include "service/pipeline/libav/times.h"

namespace tidepool::pipeline {

/// Tracks how far an audio track has been decoded, and decides which of its timestamps can be trusted.
class AudioClock {
 public:
  /// A packet was skipped without being decoded.
  void skipped(std::optional<Time> start) { decoded_end_ = start.value_or(decoded_end_); }

  /// A packet was sent to the decoder. `base` is the track's time base in the file.
  void sent(std::optional<Time> start, AVRational base) {
    decoded_end_ = std::exchange(sent_any_, true) ? decoded_end_ : start.value_or(decoded_end_);
    time_base_rate_ = base.num == 1 ? base.den : 0;
  }

  /// The decoder output a frame with the timestamp `given`. Returns the time to use, or nothing if the frame
  /// should directly follow the previous one.
  [[nodiscard]] std::optional<Time> decoded(std::optional<Time> given, int samples, int rate) {
    if (!first_rate_) {
      first_rate_ = rate;
      // A decoder that delays its output, such as WMA's, gives its first frames no timestamp.
      given = given.value_or(decoded_end_);
    }
    // If timestamps count samples, as in Ogg, libavformat keeps using the first sample rate after a change,
    // so later timestamps are wrong.
    timestamps_wrong_ = timestamps_wrong_ || (first_rate_ == time_base_rate_ && rate != first_rate_);
    const std::optional<Time> start = timestamps_wrong_ ? std::nullopt : given;
    decoded_end_ = start.value_or(decoded_end_) + time_of(samples, {1, rate}).value_or(Time{});
    return start;
  }

  /// The end time of the decoded audio.
  [[nodiscard]] Time end() const { return decoded_end_; }

 private:
  Time decoded_end_{};
  bool sent_any_ = false;
  int time_base_rate_ = 0;
  std::optional<int> first_rate_;
  bool timestamps_wrong_ = false;
};

}  // namespace tidepool::pipeline
