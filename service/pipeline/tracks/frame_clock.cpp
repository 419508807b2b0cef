#include "service/pipeline/tracks/frame_clock.h"

namespace tidepool::pipeline {

GstClockTime FrameClock::time_of(std::uint64_t frame) const {
  return gst_util_uint64_scale(frame, GST_SECOND * rate_.denominator, rate_.numerator);
}

FrameTimes FrameClock::next(FrameTimes given, GstClockTime earliest) {
  constexpr GstClockTime max_backward_step = GST_SECOND;
  const std::uint64_t frame = frames_++;
  FrameTimes times = given;
  if (!trust_times_ || !GST_CLOCK_TIME_IS_VALID(times.duration) || times.duration == 0) {
    times.duration = time_of(frame + 1) - time_of(frame);
  }
  if (!trust_times_) {
    times.start = earliest + time_of(frame);
  } else if (!GST_CLOCK_TIME_IS_VALID(times.start)) {
    times.start = frame == 0 ? earliest : last_.start + last_.duration;
  } else {
    times.start += offset_;
    if (frame > 0 && times.start + max_backward_step < last_.start) {
      // The timestamps jumped back, for example where two recordings are joined.
      offset_ += last_.start + last_.duration - times.start;
      times.start = last_.start + last_.duration;
    } else if (frame > 0 && times.start <= last_.start) {
      // Advance by the smallest step that Matroska can store, so that the stream's own timestamps soon catch
      // up.
      times.start = last_.start + GST_MSECOND;
    }
  }
  first_ = frame == 0 ? times.start : first_;
  const FrameTimes even{first_ + time_of(frame), time_of(frame + 1) - time_of(frame)};
  const auto is_near = [&](GstClockTime a, GstClockTime b) { return (a > b ? a - b : b - a) <= rounding_; };
  if (is_near(times.start, even.start) && (frame == 0 || even.start > last_.start)) {
    times = {even.start, is_near(times.duration, even.duration) ? even.duration : times.duration};
  }
  return last_ = times;
}

}  // namespace tidepool::pipeline
