#include "service/pipeline/meter.h"

#include "service/pipeline/graph.h"

namespace tidepool::pipeline {

GstSegment segment_of(GstPad* pad) {
  GstSegment segment;
  if (const auto event = gst::adopt(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0))) {
    gst_event_copy_segment(event.get(), &segment);
    if (segment.format == GST_FORMAT_TIME) {
      return segment;
    }
  }
  gst_segment_init(&segment, GST_FORMAT_TIME);
  return segment;
}

void Meter::watch(GstPad* pad) {
  add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_BUFFER_LIST,
            [this](GstPad* probed, GstPadProbeInfo& info) {
              const GstSegment segment = segment_of(probed);
              if ((info.type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
                count(GST_PAD_PROBE_INFO_BUFFER(&info), segment);
              } else {
                GstBufferList* list = GST_PAD_PROBE_INFO_BUFFER_LIST(&info);
                for (guint i = 0; i < gst_buffer_list_length(list); ++i) {
                  count(gst_buffer_list_get(list, i), segment);
                }
              }
              return GST_PAD_PROBE_OK;
            });
}

void Meter::watch(GstElement* element, const char* pad) {
  watch(gst::adopt(gst_element_get_static_pad(element, pad)).get());
}

void Meter::count(GstBuffer* buffer, const GstSegment& segment) {
  ++buffers_;
  bytes_ += gst_buffer_get_size(buffer);
  const GstClockTime time = GST_BUFFER_PTS_IS_VALID(buffer) ? GST_BUFFER_PTS(buffer) : GST_BUFFER_DTS(buffer);
  const GstClockTime start = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, time);
  if (GST_CLOCK_TIME_IS_VALID(start)) {
    const std::uint64_t end =
        start + (GST_BUFFER_DURATION_IS_VALID(buffer) ? GST_BUFFER_DURATION(buffer) : 0);
    std::uint64_t latest = end_;
    while (end > latest && !end_.compare_exchange_weak(latest, end)) {
    }
  }
}

}  // namespace tidepool::pipeline
