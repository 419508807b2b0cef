#pragma once

#include <gst/gst.h>

#include "service/pipeline/libav/times.h"

namespace tidepool::pipeline {

/// GStreamer's timestamps cannot be negative, so timeline times are shifted by this offset inside a graph.
inline constexpr Time graph_lead = std::chrono::hours{24};

[[nodiscard]] inline GstClockTime in_graph(std::int64_t time) {
  return time < -graph_lead.count() ? GST_CLOCK_TIME_NONE : time + graph_lead.count();
}

[[nodiscard]] inline Time on_timeline(GstClockTime time) {
  return Time{static_cast<std::int64_t>(time)} - graph_lead;
}

}  // namespace tidepool::pipeline
