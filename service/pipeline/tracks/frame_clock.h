#pragma once

#include <cstdint>

#include <gst/gst.h>
#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

struct FrameTimes {
  GstClockTime start;
  GstClockTime duration;

  bool operator==(const FrameTimes&) const = default;
};

/// Gives every decoded frame a strictly increasing timestamp. Muxers reject or drop frames that lack one.
class FrameClock {
 public:
  /// If `trust_times` is false, frames are spaced evenly at `rate`. Otherwise a timestamp within `rounding`
  /// of that even spacing is snapped to it.
  FrameClock(Fraction rate, bool trust_times, GstClockTime rounding = 0)
      : rate_(rate), trust_times_(trust_times), rounding_(rounding) {}

  /// `earliest` is the start of the segment.
  [[nodiscard]] FrameTimes next(FrameTimes given, GstClockTime earliest);

 private:
  [[nodiscard]] GstClockTime time_of(std::uint64_t frame) const;

  Fraction rate_;
  bool trust_times_;
  GstClockTime rounding_;
  GstClockTime first_ = 0;
  std::uint64_t frames_ = 0;
  GstClockTime offset_ = 0;
  FrameTimes last_{};
};

}  // namespace tidepool::pipeline
