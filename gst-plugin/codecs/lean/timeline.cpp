#include "gst-plugin/codecs/lean/timeline.h"

#include <algorithm>

namespace tidepool::codecs {

GstClockTime EncoderTimeline::length_of(std::int64_t ticks) const {
  return gst_util_uint64_scale(ticks, GST_SECOND * numerator_, denominator_);
}

std::int64_t EncoderTimeline::add(GstClockTime time) {
  origin_ = last_ ? origin_ : time;
  const auto nearest = static_cast<std::int64_t>(
      gst_util_uint64_scale_round(time - std::min(time, origin_), denominator_, GST_SECOND * numerator_));
  last_ = last_ ? std::max(nearest, *last_ + 1) : 0;
  times_.emplace(*last_, time);
  return *last_;
}

GstClockTimeDiff EncoderTimeline::decode_time(std::int64_t tick) {
  auto known = times_.upper_bound(tick);
  if (known == times_.begin()) {
    const std::int64_t early = std::max<std::int64_t>(-tick, 0);
    GstClockTime lead = length_of(early);
    if (previous_dts_ && *previous_dts_ < origin_) {
      // Limit the lead, so that DTS stays after the previous stream's last one however early the tick is.
      lead = std::min(lead, gst_util_uint64_scale(origin_ - *previous_dts_, early, early + 1));
    }
    return GST_CLOCK_DIFF(lead, origin_);
  }
  times_.erase(times_.begin(), --known);
  return static_cast<GstClockTimeDiff>(known->second);
}

}  // namespace tidepool::codecs
