#include "service/pipeline/repairs.h"

#include <algorithm>
#include <optional>

#include <gst/audio/audio.h>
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

void push_silence(GstPad* input, GstClockTime from, GstClockTime until) {
  const auto caps = gst::adopt(gst_pad_get_current_caps(input));
  GstAudioInfo format;
  if (!caps || gst_audio_info_from_caps(&format, caps.get()) == FALSE) {
    return;
  }
  for (GstFlowReturn flow = GST_FLOW_OK; from + GST_MSECOND <= until && flow == GST_FLOW_OK;) {
    const GstClockTime length = std::min<GstClockTime>(until - from, GST_SECOND / 4);
    const gsize count = gst_util_uint64_scale_round(length, format.rate, GST_SECOND);
    std::vector<guint8> samples(count * format.bpf);
    gst_audio_format_info_fill_silence(format.finfo, samples.data(), samples.size());
    auto silence = gst::adopt(gst_buffer_new_memdup(samples.data(), samples.size()));
    if (format.layout == GST_AUDIO_LAYOUT_NON_INTERLEAVED) {
      gst_buffer_add_audio_meta(silence.get(), &format, count, nullptr);
    }
    GST_BUFFER_PTS(silence.get()) = from;
    GST_BUFFER_DURATION(silence.get()) = length;
    flow = gst_pad_chain(input, silence.release());
    from += length;
  }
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

void fill_gaps(GstElement* audio_filter) {
  const auto probed = GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM;
  const auto reached = std::make_shared<GstClockTime>(0);
  add_probe(audio_filter, "sink", probed, [reached](GstPad* pad, GstPadProbeInfo& info) {
    if ((info.type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
      const GstBuffer* sound = GST_PAD_PROBE_INFO_BUFFER(&info);
      *reached = GST_BUFFER_PTS_IS_VALID(sound) && GST_BUFFER_DURATION_IS_VALID(sound)
                     ? sound->pts + sound->duration
                     : *reached;
      return GST_PAD_PROBE_OK;
    }
    if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(&info)) != GST_EVENT_GAP) {
      return GST_PAD_PROBE_OK;
    }
    GstClockTime time = 0;
    GstClockTime length = 0;
    gst_event_parse_gap(GST_PAD_PROBE_INFO_EVENT(&info), &time, &length);
    // tsdemux gives no length, only the time of the other tracks, which the sound may lag.
    const bool exact = GST_CLOCK_TIME_IS_VALID(length) && length > 0;
    push_silence(pad, std::max(*reached, segment_of(pad).start),
                 exact ? time + length : time - std::min<GstClockTime>(time, GST_SECOND));
    return GST_PAD_PROBE_DROP;
  });
}

void offset_matroska_luminance(GstElement* last) {
  rewrite_events(last, "src", GST_EVENT_CAPS, [](GstEvent* event) {
    GstCaps* original = nullptr;
    gst_event_parse_caps(event, &original);
    const auto caps = gst::adopt(gst_caps_copy(original));
    if (GstVideoMasteringDisplayInfo display;
        gst_video_mastering_display_info_from_caps(&display, caps.get()) != FALSE) {
      constexpr guint32 factor = 5;
      for (guint32* luminance :
           {&display.max_display_mastering_luminance, &display.min_display_mastering_luminance}) {
        *luminance = std::min(*luminance, G_MAXUINT32 / factor) * factor;
      }
      gst_video_mastering_display_info_add_to_caps(&display, caps.get());
    }
    return gst_event_new_caps(caps.get());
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
