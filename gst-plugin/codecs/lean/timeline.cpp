#include "gst-plugin/codecs/lean/timeline.h"

#include <algorithm>

namespace tidepool::codecs {

GstClockTime Timeline::length_of(std::int64_t ticks) const {
  return gst_util_uint64_scale(ticks, GST_SECOND * numerator_, denominator_);
}

std::int64_t Timeline::add(GstClockTime time) {
  origin_ = last_ ? origin_ : time;
  const auto nearest = static_cast<std::int64_t>(
      gst_util_uint64_scale_round(time - std::min(time, origin_), denominator_, GST_SECOND * numerator_));
  last_ = last_ ? std::max(nearest, *last_ + 1) : 0;
  times_.emplace(*last_, time);
  return *last_;
}

GstClockTimeDiff Timeline::decode_time(std::int64_t tick) {
  auto known = times_.upper_bound(tick);
  if (known == times_.begin()) {
    const std::int64_t early = std::max<std::int64_t>(-tick, 0);
    GstClockTime lead = length_of(early);
    if (earlier_ && *earlier_ < origin_) {
      // However early the tick, it falls between the two streams.
      lead = std::min(lead, gst_util_uint64_scale(origin_ - *earlier_, early, early + 1));
    }
    return GST_CLOCK_DIFF(lead, origin_);
  }
  times_.erase(times_.begin(), --known);
  return static_cast<GstClockTimeDiff>(known->second);
}

}  // namespace tidepool::codecs
