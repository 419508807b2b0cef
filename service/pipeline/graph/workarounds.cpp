#include "service/pipeline/graph/workarounds.h"

#include <optional>

#include <gst/video/video.h>

#include "service/pipeline/graph/graph.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {

void edit_caps(GstElement* element, const char* pad, const std::function<void(GstCaps*)>& edit) {
  add_probe(element, pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [=](GstPad* /*pad*/, GstPadProbeInfo& info) {
    if (GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(&info)) == GST_EVENT_CAPS) {
      const auto event = gst::adopt(GST_PAD_PROBE_INFO_EVENT(&info));
      GstCaps* original = nullptr;
      gst_event_parse_caps(event.get(), &original);
      const auto caps = gst::adopt(gst_caps_copy(original));
      edit(caps.get());
      info.data = gst_event_new_caps(caps.get());
    }
    return GST_PAD_PROBE_OK;
  });
}

void limit_keyframe_spacing(GstElement* encoder, std::uint32_t interval, std::chrono::nanoseconds spacing) {
  const GstClockTime longest = static_cast<GstClockTime>(spacing.count()) / 2 * 3;
  add_probe(encoder, "sink", GST_PAD_PROBE_TYPE_BUFFER,
            [=, frames = 0U, keyframe = GstClockTime{0}](GstPad* pad, GstPadProbeInfo& info) mutable {
              const GstClockTime time = GST_BUFFER_PTS(GST_PAD_PROBE_INFO_BUFFER(&info));
              if (frames % interval != 0 && time - keyframe >= longest) {
                gst_pad_send_event(pad,
                                   gst_video_event_new_downstream_force_key_unit(time, time, time, FALSE, 0));
                frames = 0;
              }
              keyframe = frames % interval == 0 ? time : keyframe;
              ++frames;
              return GST_PAD_PROBE_OK;
            });
}

void announce_frame_rate(GstElement* element, Fraction rate) {
  edit_caps(element, "sink", [rate](GstCaps* caps) {
    gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, static_cast<gint>(rate.numerator),
                        static_cast<gint>(rate.denominator), nullptr);
  });
}

void announce_centred_chroma(GstElement* element) {
  edit_caps(element, "sink",
            [](GstCaps* caps) { gst_caps_set_simple(caps, "chroma-site", G_TYPE_STRING, "jpeg", nullptr); });
}

void announce_interlacing(GstElement* decoder) {
  edit_caps(decoder, "sink", [](GstCaps* caps) {
    GstStructure* format = gst_caps_get_structure(caps, 0);
    if (g_strcmp0(gst_structure_get_string(format, "interlace-mode"), "interleaved") != 0) {
      gst_structure_set(format, "interlace-mode", G_TYPE_STRING, "mixed", nullptr);
    }
  });
}

void complete_caps(GstElement* decoder, const VideoTrack& source) {
  const Fraction rate = source.frame_rate.value_or(default_frame_rate);
  const auto aspect =
      coding_of(source).container_has_aspect ? std::optional{source.pixel_aspect} : std::nullopt;
  edit_caps(decoder, "src", [rate, aspect, full = source.full_range](GstCaps* caps) {
    GstStructure* format = gst_caps_get_structure(caps, 0);
    gst_structure_set(format, "framerate", GST_TYPE_FRACTION, static_cast<gint>(rate.numerator),
                      static_cast<gint>(rate.denominator), nullptr);
    if (aspect) {
      gst_structure_set(format, "pixel-aspect-ratio", GST_TYPE_FRACTION, static_cast<gint>(aspect->numerator),
                        static_cast<gint>(aspect->denominator), nullptr);
    }
    GstVideoColorimetry stated{};
    GstVideoInfo assumed;
    gst_video_colorimetry_from_string(&stated, gst_structure_get_string(format, "colorimetry"));
    if (stated.range == GST_VIDEO_COLOR_RANGE_UNKNOWN) {
      stated.range = full ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235;
    }
    if (stated.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN &&
        gst_video_info_from_caps(&assumed, caps) != FALSE) {
      stated = {
          stated.range, assumed.colorimetry.matrix,
          stated.transfer == GST_VIDEO_TRANSFER_UNKNOWN ? assumed.colorimetry.transfer : stated.transfer,
          stated.primaries == GST_VIDEO_COLOR_PRIMARIES_UNKNOWN ? assumed.colorimetry.primaries
                                                                : stated.primaries};
    }
    gst_structure_set(format, "colorimetry", G_TYPE_STRING,
                      gst::take_string(gst_video_colorimetry_to_string(&stated)).c_str(), nullptr);
  });
}

}  // namespace tidepool::pipeline
