#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include <gst/gst.h>

namespace tidepool::codecs {

/// Gives an encoder its frames' times in its own coarse ticks, and turns what comes back into the exact times
/// again.
class Timeline {
 public:
  /// A tick lasts `numerator / denominator` seconds.
  Timeline(int numerator, int denominator) : numerator_(numerator), denominator_(denominator) {}

  struct Stamp {
    /// Each is later than the one before.
    std::int64_t tick;
    /// The time that was given; for a frame with none, one tick after the last.
    GstClockTime time;
  };
  [[nodiscard]] Stamp add(GstClockTime time);

  /// The time of a packet's decoding tick, which is a frame's tick, or lies before the first. They must come
  /// in order. It is signed, since it may lie before zero.
  [[nodiscard]] GstClockTimeDiff decode_time(std::int64_t tick);

 private:
  [[nodiscard]] GstClockTime length_of(std::int64_t ticks) const;

  int numerator_;
  int denominator_;
  GstClockTime origin_ = 0;
  std::optional<Stamp> last_;
  std::map<std::int64_t, GstClockTime> times_;
};

}  // namespace tidepool::codecs
