#include "gst-plugin/lib/codecs/timeline.h"

#include <algorithm>

namespace tidepool::codecs {

GstClockTime Timeline::length_of(std::int64_t ticks) const {
  return gst_util_uint64_scale(ticks, GST_SECOND * numerator_, denominator_);
}

Timeline::Stamp Timeline::add(GstClockTime time) {
  if (!GST_CLOCK_TIME_IS_VALID(time)) {
    time = last_ ? last_->time + length_of(1) : 0;
  }
  origin_ = last_ ? origin_ : time;
  const auto nearest = static_cast<std::int64_t>(
      gst_util_uint64_scale_round(time - std::min(time, origin_), denominator_, GST_SECOND * numerator_));
  last_ = {last_ ? std::max(nearest, last_->tick + 1) : 0, time};
  times_.emplace(last_->tick, time);
  return *last_;
}

GstClockTimeDiff Timeline::decode_time(std::int64_t tick) {
  auto known = times_.upper_bound(tick);
  if (known == times_.begin()) {
    return GST_CLOCK_DIFF(length_of(std::max<std::int64_t>(-tick, 0)), origin_);
  }
  times_.erase(times_.begin(), --known);
  return static_cast<GstClockTimeDiff>(known->second);
}

}  // namespace tidepool::codecs
