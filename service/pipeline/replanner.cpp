#include "service/pipeline/replanner.h"

#include <fmt/core.h>
#include <gst/video/video.h>

#include "gst-plugin/lib/messages.h"
#include "service/pipeline/blueprint.h"
#include "service/pipeline/graph.h"

namespace tidepool::pipeline {
namespace {

/// Zero where the caps do not say.
unsigned bit_depth_of(const GstStructure* caps) {
  guint depth = 0;
  if (gst_structure_has_name(caps, "video/x-raw") == FALSE) {
    gst_structure_get_uint(caps, "bit-depth-luma", &depth);
  } else if (const char* format = gst_structure_get_string(caps, "format")) {
    depth = gst_video_format_get_info(gst_video_format_from_string(format))->depth[0];
  }
  return depth;
}

}  // namespace

void Replanner::watch(GstElement* decoder) {
  // A parser tells of the change before the decoder allocates for it. Without one, only the decoder does.
  watch(decoder, "sink");
  watch(decoder, "src");
}

void Replanner::watch(GstElement* decoder, const char* pad) {
  add_probe(decoder, pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_BUFFER,
            [this, decoder, last = std::optional<Format>{}, refused = false](GstPad* /*pad*/,
                                                                             GstPadProbeInfo& info) mutable {
              if ((info.type & GST_PAD_PROBE_TYPE_BUFFER) != 0 ||
                  GST_EVENT_TYPE(GST_PAD_PROBE_INFO_EVENT(&info)) != GST_EVENT_CAPS) {
                return refused ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
              }
              GstCaps* caps = nullptr;
              gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(&info), &caps);
              const GstStructure* fields = gst_caps_get_structure(caps, 0);
              Format format{.bit_depth = bit_depth_of(fields)};
              const bool sized = gst_structure_get_int(fields, "width", &format.width) != FALSE &&
                                 gst_structure_get_int(fields, "height", &format.height) != FALSE;
              if (!refused && sized && std::exchange(last, format).value_or(format) != format) {
                if (const Result<> room = make_room(decoder, format); !room) {
                  refused = true;
                  gst::post_error(decoder, room.error());
                }
              }
              return refused ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
            });
}

Result<> Replanner::make_room(GstElement* decoder, const Format& format) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(planned_, format) == format) {
    return {};
  }
  MediaInfo input = plan_.input;
  input.video->width = static_cast<std::uint32_t>(format.width);
  input.video->height = static_cast<std::uint32_t>(format.height);
  input.video->bit_depth = format.bit_depth > 0 ? format.bit_depth : input.video->bit_depth;
  Job job = pinned_job(plan_);
  VideoSettings& output = job.outputs.front().video;
  const VideoSettings& effective = plan_.effective.video.front();
  output.width = effective.width;
  output.height = effective.height;
  output.bit_depth = effective.bit_depth;

  const auto explain = [&](Error error) {
    error.message =
        fmt::format("the video changes to {}x{} midway, and {}", format.width, format.height, error.message);
    return error;
  };
  const auto announce = [&](const Error& why) {
    Error warning = explain(why);
    warning.code = gst::waiting_for_memory;
    gst::post_warning(decoder, warning);
  };
  return make_blueprint(job, input)
      .and_then([&](const Blueprint& changed) {
        return allowance_.cover(changed.plan, {wait_timeout_, stop_.get_token(), announce});
      })
      .map_error(explain);
}

}  // namespace tidepool::pipeline
