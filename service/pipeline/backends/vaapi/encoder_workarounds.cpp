#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <memory>
#include <string_view>

#include "gst-plugin/support/versions.h"
#include "service/pipeline/backends/vaapi/workarounds.h"
#include "service/pipeline/graph/graph.h"

namespace tidepool::pipeline::vaapi {

void prevent_output_delay(GstElement* encoder) {
  if (gst::versions::va_output_delay(gst_element_get_factory(encoder)) == 0) {
    return;
  }
  const auto answer = [](gboolean live) {
    return [live](GstPad* /*pad*/, GstPadProbeInfo& info) {
      GstQuery* query = GST_PAD_PROBE_INFO_QUERY(&info);
      if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY) {
        return GST_PAD_PROBE_OK;
      }
      gst_query_set_latency(query, live, 0, GST_CLOCK_TIME_NONE);
      return GST_PAD_PROBE_HANDLED;
    };
  };
  constexpr unsigned asking = GST_PAD_PROBE_TYPE_QUERY_UPSTREAM | GST_PAD_PROBE_TYPE_PUSH;
  add_probe(encoder, "sink", asking, answer(TRUE));
  // Downstream elements must still be told that the input is not live.
  add_probe(encoder, "src", asking, answer(FALSE));
}

void restore_timestamps(GstElement* encoder, std::uint32_t b_frames) {
  // Both probes run on the encoder's one streaming thread. InputTimes are kept relative to the segment's
  // start, because the encoder shifts the segment.
  struct InputTimes {
    gst::Owned<GstCaps> label = gst::adopt(gst_caps_new_empty_simple("timestamp/x-tidepool-input"));
    /// The decoding timestamps to give out: the inputs' times, preceded by one earlier time for each frame of
    /// reorder delay.
    std::deque<GstClockTimeDiff> decoding;
    bool started = false;
  };
  const auto times = std::make_shared<InputTimes>();
  add_probe(encoder, "sink", GST_PAD_PROBE_TYPE_BUFFER,
            [times, b_frames](GstPad* pad, GstPadProbeInfo& info) {
              GstBuffer* frame = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(&info));
              info.data = frame;
              const GstClockTimeDiff time =
                  std::max<GstClockTimeDiff>(GST_CLOCK_DIFF(segment_of(pad).start, frame->pts), 0);
              for (std::uint32_t late = std::exchange(times->started, true) ? 0 : std::bit_width(b_frames);
                   late > 0; --late) {
                times->decoding.push_back(time - static_cast<GstClockTimeDiff>(late * frame->duration));
              }
              times->decoding.push_back(time);
              // The encoder's base class carries this over to the coded frame.
              gst_buffer_add_reference_timestamp_meta(frame, times->label.get(), time, frame->duration);
              return GST_PAD_PROBE_OK;
            });
  add_probe(encoder, "src", GST_PAD_PROBE_TYPE_BUFFER, [times](GstPad* pad, GstPadProbeInfo& info) {
    GstBuffer* frame = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(&info));
    info.data = frame;
    const GstReferenceTimestampMeta* input =
        gst_buffer_get_reference_timestamp_meta(frame, times->label.get());
    if (input != nullptr && !times->decoding.empty()) {
      const auto start = static_cast<GstClockTimeDiff>(segment_of(pad).start);
      frame->pts = start + input->timestamp;
      frame->duration = input->duration;
      frame->dts = std::max<GstClockTimeDiff>(start + times->decoding.front(), 0);
      times->decoding.pop_front();
    }
    return GST_PAD_PROBE_OK;
  });
}

void drop_sequence_end(GstElement* encoder, Codec codec) {
  const std::string_view unit{codec == Codec::h264 ? "\0\0\1\x0a" : "\0\0\1\x48", 4};
  add_probe(encoder, "src", GST_PAD_PROBE_TYPE_BUFFER, [unit](GstPad* /*pad*/, GstPadProbeInfo& info) {
    GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(&info);
    GstMapInfo map;
    if (gst_buffer_map(frame, &map, GST_MAP_READ) != FALSE) {
      const std::string_view data{reinterpret_cast<const char*>(map.data), map.size};
      const std::size_t end = data.find(unit);
      gst_buffer_unmap(frame, &map);
      if (end != std::string_view::npos) {
        info.data = frame = gst_buffer_make_writable(frame);
        gst_buffer_set_size(frame, static_cast<gssize>(end));
      }
    }
    return GST_PAD_PROBE_OK;
  });
}

void label_as_main10(GstElement* encoder) {
  add_probe(encoder, "src", GST_PAD_PROBE_TYPE_BUFFER, [](GstPad* /*pad*/, GstPadProbeInfo& info) {
    GstBuffer* frame = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(&info));
    info.data = frame;
    std::array<char, 256> head{};
    const std::string_view data{head.data(), gst_buffer_extract(frame, 0, head.data(), head.size())};
    // The start codes of the VPS and the SPS, each with the offset of its profile.
    for (const auto& [unit, distance] : {std::pair{"\0\0\1\x40", 9}, std::pair{"\0\0\1\x42", 6}}) {
      const std::size_t start = data.find(std::string_view{unit, 4});
      if (start != std::string_view::npos && start + distance + 1 < data.size() &&
          (data[start + distance] & 0x1f) == 1) {
        // general_profile_idc 2, with only Main 10's compatibility flag set.
        const std::array<guint8, 2> main10{static_cast<guint8>((data[start + distance] & 0xe0) | 2), 0x20};
        gst_buffer_fill(frame, start + distance, main10.data(), main10.size());
      }
    }
    return GST_PAD_PROBE_OK;
  });
}

}  // namespace tidepool::pipeline::vaapi
