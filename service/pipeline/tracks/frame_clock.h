#pragma once

#include <cstdint>

#include <gst/gst.h>
#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

/// Gives every decoded frame a time, later than the one before it. Muxers refuse or drop frames without.
class FrameClock {
 public:
  /// With `trust_times` false, frames are spaced by `rate` alone. Times that were rounded by up to `rounding`
  /// from that spacing get it back.
  FrameClock(Fraction rate, bool trust_times, GstClockTime rounding = 0)
      : rate_(rate), trust_times_(trust_times), rounding_(rounding) {}

  struct Times {
    GstClockTime start;
    GstClockTime duration;

    bool operator==(const Times&) const = default;
  };

  /// `earliest` is where the segment starts.
  [[nodiscard]] Times next(Times given, GstClockTime earliest);

 private:
  [[nodiscard]] GstClockTime time_of(std::uint64_t frame) const;

  Fraction rate_;
  bool trust_times_;
  GstClockTime rounding_;
  GstClockTime first_ = 0;
  std::uint64_t frames_ = 0;
  GstClockTime offset_ = 0;
  Times last_{};
};

}  // namespace tidepool::pipeline
