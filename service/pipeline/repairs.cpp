#include "service/pipeline/repairs.h"

#include <optional>

#include <gst/video/video.h>

#include "gst-plugin/lib/memory/va.h"
#include "service/pipeline/graph.h"
#include "service/pipeline/meter.h"

namespace tidepool::pipeline {
namespace {

/// Replaces each event of one type with what `rewrite` makes of it.
void rewrite_events(GstElement* element, const char* pad, GstEventType type,
                    const std::function<GstEvent*(GstEvent*)>& rewrite) {
  add_probe(element, pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [=](GstPad* /*pad*/, GstPadProbeInfo& info) {
    if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(&info)) == type) {
      const auto original = gst::adopt(GST_PAD_PROBE_INFO_EVENT(&info));
      info.data = rewrite(original.get());
    }
    return GST_PAD_PROBE_OK;
  });
}

}  // namespace

void drop_stale_tags(GstElement* head) {
  rewrite_events(head, "sink", GST_EVENT_TAG, [](GstEvent* event) {
    GstTagList* original = nullptr;
    gst_event_parse_tag(event, &original);
    auto tags = gst::adopt(gst_tag_list_copy(original));
    for (const char* tag :
         {GST_TAG_IMAGE_ORIENTATION, GST_TAG_BITRATE, GST_TAG_NOMINAL_BITRATE, GST_TAG_MINIMUM_BITRATE,
          GST_TAG_MAXIMUM_BITRATE, GST_TAG_VIDEO_CODEC, GST_TAG_AUDIO_CODEC, GST_TAG_ENCODER}) {
      gst_tag_list_remove_tag(tags.get(), tag);
    }
    return gst_event_new_tag(tags.release());
  });
}

void keep_first_fields(GstElement* deinterlacer, Fraction rate) {
  // Both probes run on the element's one streaming thread.
  const auto input_duration = std::make_shared<std::optional<GstClockTime>>();
  add_probe(deinterlacer, "sink", GST_PAD_PROBE_TYPE_BUFFER,
            [input_duration](GstPad* /*pad*/, GstPadProbeInfo& info) {
              *input_duration = GST_BUFFER_DURATION(GST_PAD_PROBE_INFO_BUFFER(&info));
              return GST_PAD_PROBE_OK;
            });
  add_probe(deinterlacer, "src", GST_PAD_PROBE_TYPE_BUFFER,
            [input_duration](GstPad* /*pad*/, GstPadProbeInfo& info) {
              const auto duration = std::exchange(*input_duration, std::nullopt);
              if (!duration) {
                return GST_PAD_PROBE_DROP;
              }
              info.data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(&info));
              GST_BUFFER_DURATION(GST_PAD_PROBE_INFO_BUFFER(&info)) = *duration;
              return GST_PAD_PROBE_OK;
            });
  complete_format(deinterlacer, rate);
}

void pace_decoder(GstElement* decoder) {
  add_probe(decoder, "src", GST_PAD_PROBE_TYPE_BUFFER,
            [frames = 0U](GstPad* /*pad*/, GstPadProbeInfo& info) mutable {
              if (++frames % decoder_pace == 0) {
                gst::wait_for_surface(GST_PAD_PROBE_INFO_BUFFER(&info));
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

void forward_gaps(GstElement* audio_encoder) {
  add_probe(audio_encoder, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [audio_encoder](GstPad* /*pad*/, GstPadProbeInfo& info) {
              const auto output = gst::adopt(gst_element_get_static_pad(audio_encoder, "src"));
              // Until it has put out a segment, a gap would mean nothing downstream.
              if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(&info)) != GST_EVENT_GAP ||
                  !gst::adopt(gst_pad_get_sticky_event(output.get(), GST_EVENT_SEGMENT, 0))) {
                return GST_PAD_PROBE_OK;
              }
              gst_pad_push_event(output.get(), GST_PAD_PROBE_INFO_EVENT(&info));
              return GST_PAD_PROBE_HANDLED;
            });
}

void time_frames(GstElement* element, const char* pad, FrameClock clock) {
  add_probe(element, pad, GST_PAD_PROBE_TYPE_BUFFER, [clock](GstPad* probed, GstPadProbeInfo& info) mutable {
    GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(&info);
    const FrameClock::Times given{GST_BUFFER_PTS(frame), GST_BUFFER_DURATION(frame)};
    if (const FrameClock::Times times = clock.next(given, segment_of(probed).start); times != given) {
      info.data = frame = gst_buffer_make_writable(frame);
      GST_BUFFER_PTS(frame) = times.start;
      GST_BUFFER_DURATION(frame) = times.duration;
    }
    return GST_PAD_PROBE_OK;
  });
}

void complete_format(GstElement* decoder, Fraction rate) {
  rewrite_events(decoder, "src", GST_EVENT_CAPS, [rate](GstEvent* event) {
    GstCaps* original = nullptr;
    gst_event_parse_caps(event, &original);
    const auto caps = gst::adopt(gst_caps_copy(original));
    GstStructure* format = gst_caps_get_structure(caps.get(), 0);
    gst_structure_set(format, "framerate", GST_TYPE_FRACTION, static_cast<gint>(rate.numerator),
                      static_cast<gint>(rate.denominator), nullptr);
    GstVideoColorimetry stated{};
    GstVideoInfo assumed;
    gst_video_colorimetry_from_string(&stated, gst_structure_get_string(format, "colorimetry"));
    if (stated.range != GST_VIDEO_COLOR_RANGE_UNKNOWN && stated.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN &&
        gst_video_info_from_caps(&assumed, caps.get()) != FALSE) {
      assumed.colorimetry.range = stated.range;
      gst_structure_set(format, "colorimetry", G_TYPE_STRING,
                        gst::take_string(gst_video_colorimetry_to_string(&assumed.colorimetry)).c_str(),
                        nullptr);
    }
    return gst_event_new_caps(caps.get());
  });
}

}  // namespace tidepool::pipeline
