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
  /// A tick lasts `numerator / denominator` seconds. `earlier` is the last decoding time of a stream that
  /// this one continues.
  Timeline(int numerator, int denominator, std::optional<GstClockTime> earlier)
      : numerator_(numerator), denominator_(denominator), earlier_(earlier) {}

  /// The tick of the next frame. Each is later than the one before.
  [[nodiscard]] std::int64_t add(GstClockTime time);

  /// The time of a packet's decoding tick, which is a frame's tick, or lies before the first. They must come
  /// in order. It is signed, since it may lie before zero.
  [[nodiscard]] GstClockTimeDiff decode_time(std::int64_t tick);

 private:
  [[nodiscard]] GstClockTime length_of(std::int64_t ticks) const;

  int numerator_;
  int denominator_;
  std::optional<GstClockTime> earlier_;
  GstClockTime origin_ = 0;
  std::optional<std::int64_t> last_;
  std::map<std::int64_t, GstClockTime> times_;
};

}  // namespace tidepool::codecs
