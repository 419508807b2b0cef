#pragma once

#include <gst/gst.h>

#include "service/pipeline/libav/times.h"

namespace tidepool::pipeline {

/// GStreamer's timestamps cannot be negative, so timeline times are shifted by this offset inside a graph.
inline constexpr Time graph_time_offset = std::chrono::hours{24};

[[nodiscard]] inline GstClockTime to_graph_time(std::int64_t time) {
  return time < -graph_time_offset.count() ? GST_CLOCK_TIME_NONE : time + graph_time_offset.count();
}

[[nodiscard]] inline Time from_graph_time(GstClockTime time) {
  return Time{static_cast<std::int64_t>(time)} - graph_time_offset;
}

}  // namespace tidepool::pipeline
