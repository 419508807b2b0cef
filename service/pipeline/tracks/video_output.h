#pragma once

#include <gst/gst.h>

#include "service/pipeline/output/writer.h"

namespace tidepool::pipeline {

/// GStreamer's timestamps cannot be negative, so timeline times are shifted by this offset inside a graph.
inline constexpr Time graph_time_offset = std::chrono::hours{24};

[[nodiscard]] inline GstClockTime to_graph_time(std::int64_t time) {
  return time < -graph_time_offset.count() ? GST_CLOCK_TIME_NONE : time + graph_time_offset.count();
}

[[nodiscard]] inline Time from_graph_time(GstClockTime time) {
  return Time{static_cast<std::int64_t>(time)} - graph_time_offset;
}

/// Passes the output of `encoder` to a writer. For H.264 and HEVC it inserts the source frames' closed
/// captions, unless the encoder already has. Failures are posted on the bus.
void write_video(GstElement* encoder, AVCodecID codec, OutputWriter::Port port);

/// Returns the closed captions that a decoder or a parser attached to a frame, in the format of
/// `caption_data_in`.
[[nodiscard]] std::string caption_data_of(GstBuffer* frame);

}  // namespace tidepool::pipeline
