#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <memory>
#include <string_view>

#include "gst-plugin/support/versions.h"
#include "service/pipeline/backends/vaapi/vaapi.h"
#include "service/pipeline/graph/graph.h"

// These work around GStreamer's va encoders, in version 1.22 unless a comment names another.

namespace tidepool::pipeline::vaapi {
namespace {

/// Calls `edit` with a writable form of each buffer that passes a pad.
void edit_buffers(GstElement* element, const char* pad,
                  const std::function<void(GstPad*, GstBuffer*)>& edit) {
  add_probe(element, pad, GST_PAD_PROBE_TYPE_BUFFER, [edit](GstPad* probed, GstPadProbeInfo& info) {
    info.data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(&info));
    edit(probed, GST_PAD_PROBE_INFO_BUFFER(&info));
    return GST_PAD_PROBE_OK;
  });
}

/// Makes an encoder put out each frame before it takes the next. From 1.26 it does so only for a live input,
/// so this answers its latency query as a live source would.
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

/// Gives coded frames the timestamps of their input frames. The encoders would space them evenly instead.
void restore_timestamps(GstElement* encoder, std::uint32_t b_frames) {
  // Both probes run on the encoder's one streaming thread. Times are kept relative to the segment's
  // start, because the encoder shifts the segment.
  struct InputTimes {
    gst::Owned<GstCaps> label = gst::adopt(gst_caps_new_empty_simple("timestamp/x-tidepool-input"));
    /// The decoding timestamps to give out: the inputs' times, preceded by one earlier time for each frame of
    /// reorder delay.
    std::deque<GstClockTimeDiff> decoding;
    bool started = false;
  };
  const auto times = std::make_shared<InputTimes>();
  edit_buffers(encoder, "sink", [times, b_frames](GstPad* pad, GstBuffer* frame) {
    const GstClockTimeDiff time =
        std::max<GstClockTimeDiff>(GST_CLOCK_DIFF(segment_of(pad).start, frame->pts), 0);
    for (std::uint32_t late = std::exchange(times->started, true) ? 0 : std::bit_width(b_frames); late > 0;
         --late) {
      times->decoding.push_back(time - static_cast<GstClockTimeDiff>(late * frame->duration));
    }
    times->decoding.push_back(time);
    // The encoder's base class carries this over to the coded frame.
    gst_buffer_add_reference_timestamp_meta(frame, times->label.get(), time, frame->duration);
  });
  edit_buffers(encoder, "src", [times](GstPad* pad, GstBuffer* frame) {
    const GstReferenceTimestampMeta* input =
        gst_buffer_get_reference_timestamp_meta(frame, times->label.get());
    if (input != nullptr && !times->decoding.empty()) {
      const auto start = static_cast<GstClockTimeDiff>(segment_of(pad).start);
      frame->pts = start + input->timestamp;
      frame->duration = input->duration;
      frame->dts = std::max<GstClockTimeDiff>(start + times->decoding.front(), 0);
      times->decoding.pop_front();
    }
  });
}

/// Cuts off the end-of-sequence NAL unit that the encoders add when they drain B-frames. A container needs
/// none, and the parsers stop with an error if any padding follows it.
void drop_sequence_end(GstElement* encoder, Codec codec) {
  const std::string_view unit{codec == Codec::h264 ? "\0\0\1\x0a" : "\0\0\1\x48", 4};
  edit_buffers(encoder, "src", [unit](GstPad* /*pad*/, GstBuffer* frame) {
    GstMapInfo map;
    if (gst_buffer_map(frame, &map, GST_MAP_READ) != FALSE) {
      const std::string_view data{reinterpret_cast<const char*>(map.data), map.size};
      const std::size_t end = data.find(unit);
      gst_buffer_unmap(frame, &map);
      if (end != std::string_view::npos) {
        gst_buffer_set_size(frame, static_cast<gssize>(end));
      }
    }
  });
}

/// vah264enc has no property for the profile, and takes the first that its peer's caps allow.
void allow_only_profile(GstElement* encoder, Profile profile) {
  const std::string name{profile == Profile::baseline ? "constrained-baseline" : name_of(profile)};
  add_probe(encoder, "src", GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL,
            [name](GstPad* /*pad*/, GstPadProbeInfo& info) {
              GstCaps* allowed = nullptr;
              if (GST_QUERY_TYPE(info.data) == GST_QUERY_CAPS) {
                gst_query_parse_caps_result(GST_PAD_PROBE_INFO_QUERY(&info), &allowed);
              }
              if (allowed != nullptr) {
                const auto wanted = gst::adopt(
                    gst_caps_new_simple("video/x-h264", "profile", G_TYPE_STRING, name.c_str(), nullptr));
                gst_query_set_caps_result(GST_PAD_PROBE_INFO_QUERY(&info),
                                          gst::adopt(gst_caps_intersect(allowed, wanted.get())).get());
              }
              return GST_PAD_PROBE_OK;
            });
}

/// vah265enc labels 10-bit streams as Main, which hardware decoders then refuse.
void label_as_main10(GstElement* encoder) {
  edit_buffers(encoder, "src", [](GstPad* /*pad*/, GstBuffer* frame) {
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
  });
}

}  // namespace

void add_va_encoder_workarounds(GstElement* encoder, const EncoderConfig& config) {
  if (config.async_depth == 1U) {
    prevent_output_delay(encoder);
  }
  if (config.profile) {
    allow_only_profile(encoder, *config.profile);
  }
  restore_timestamps(encoder, *config.b_frames);
  drop_sequence_end(encoder, config.codec);
  if (config.picture.bit_depth > 8) {
    label_as_main10(encoder);
  }
  label_keyframes(encoder, config.codec);
}

}  // namespace tidepool::pipeline::vaapi
