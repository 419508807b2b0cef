#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include <gst/gst.h>

namespace tidepool::codecs {

/// Maps frame timestamps to the encoder's coarse time base, and its decoding times back to exact timestamps.
class EncoderTimeline {
 public:
  /// A tick lasts `numerator / denominator` seconds. `previous_dts` is the last DTS of the stream that this
  /// one continues, if any.
  EncoderTimeline(int numerator, int denominator, std::optional<GstClockTime> previous_dts)
      : numerator_(numerator), denominator_(denominator), previous_dts_(previous_dts) {}

  /// Records the next frame's PTS and returns its tick. Ticks are strictly increasing.
  [[nodiscard]] std::int64_t add(GstClockTime time);

  /// Converts a packet's DTS, which is either a frame's tick or earlier than the first frame. Calls must be
  /// in decoding order. The result may be negative.
  [[nodiscard]] GstClockTimeDiff decode_time(std::int64_t tick);

 private:
  [[nodiscard]] GstClockTime length_of(std::int64_t ticks) const;

  int numerator_;
  int denominator_;
  std::optional<GstClockTime> previous_dts_;
  GstClockTime origin_ = 0;
  std::optional<std::int64_t> last_;
  std::map<std::int64_t, GstClockTime> times_;
};

}  // namespace tidepool::codecs
