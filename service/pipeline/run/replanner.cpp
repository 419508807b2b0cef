#include "service/pipeline/run/replanner.h"

#include <fmt/format.h>
#include <gst/video/video.h>

#include "gst-plugin/support/decoder_needs.h"
#include "gst-plugin/support/messages.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/input/bitstream/parameter_sets.h"
#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline {
namespace {

/// The result is zero if the caps do not state a depth.
unsigned bit_depth_of(const GstStructure* caps) {
  guint depth = 0;
  if (gst_structure_has_name(caps, "video/x-raw") == FALSE) {
    gst_structure_get_uint(caps, "bit-depth-luma", &depth);
  } else if (const char* format = gst_structure_get_string(caps, "format")) {
    depth = gst_video_format_get_info(gst_video_format_from_string(format))->depth[0];
  }
  return depth;
}

std::uint32_t kept_by_decoder(const JobPlan& plan) {
  std::uint32_t frames = 0;
  for (const Term& term : plan.memory.terms) {
    const bool kept = term.kind == Term::Kind::floor && term.stage == plan.effective.decoder &&
                      term.reason != reason::in_flight;
    frames += kept ? term.frames : 0;
  }
  return frames;
}

}  // namespace

void Replanner::watch(GstElement* decoder) {
  // A parser announces a change before the decoder allocates for it. Without a parser, only the decoder's
  // output shows it.
  for (const char* pad : {"sink", "src"}) {
    add_probe(decoder, pad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_BUFFER,
              [this, decoder, state = PadState{}](GstPad* probed, GstPadProbeInfo& info) mutable {
                return may_pass(decoder, probed, info, state) ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
              });
  }
}

bool Replanner::may_pass(GstElement* decoder, GstPad* pad, const GstPadProbeInfo& info, PadState& state) {
  const bool is_frame = (info.type & GST_PAD_PROBE_TYPE_BUFFER) != 0;
  if (!is_frame && GST_EVENT_TYPE(info.data) == GST_EVENT_CAPS) {
    GstCaps* caps = nullptr;
    gst_event_parse_caps(GST_EVENT_CAST(info.data), &caps);
    const GstStructure* fields = gst_caps_get_structure(caps, 0);
    const char* fields_mode = gst_structure_get_string(fields, "interlace-mode");
    VideoFormat format{
        .bit_depth = bit_depth_of(fields),
        .interlaced = plan_.input.video->interlaced ||
                      (fields_mode != nullptr && g_str_equal(fields_mode, "progressive") == FALSE)};
    // A decoder that may scale its output always has a parser before it, whose caps have the coded size.
    const auto coded = GST_PAD_IS_SRC(pad) && plan_.decoder_may_scale
                           ? gst::adopt(gst_pad_get_current_caps(GST_VIDEO_DECODER_SINK_PAD(decoder)))
                           : nullptr;
    const GstStructure* sized = coded ? gst_caps_get_structure(coded.get(), 0) : fields;
    if (gst_structure_get_int(sized, "width", &format.width) != FALSE &&
        gst_structure_get_int(sized, "height", &format.height) != FALSE) {
      state.changed = std::exchange(state.last, format).value_or(format) != format || state.changed;
    }
  }
  // On the sink pad, wait for the first frame, whose headers say how many pictures the decoder will keep.
  if (!refused_ && (is_frame || GST_PAD_IS_SRC(pad)) && std::exchange(state.changed, false)) {
    if (const Result<> room =
            reserve_for_format(decoder, *state.last, is_frame ? GST_BUFFER_CAST(info.data) : nullptr);
        !room) {
      refused_ = true;
      gst::post_error(decoder, room.error());
    }
  }
  return !refused_;
}

Result<> Replanner::reserve_for_format(GstElement* decoder, VideoFormat format, GstBuffer* coded) {
  MediaInfo input = plan_.input;
  VideoTrack& video = *input.video;
  format.bit_depth = format.bit_depth > 0 ? format.bit_depth : video.bit_depth;
  const std::scoped_lock lock{mutex_};
  if (std::exchange(planned_, format) == format) {
    return {};
  }
  replanned_ = true;
  video.width = static_cast<std::uint32_t>(format.width);
  video.height = static_cast<std::uint32_t>(format.height);
  video.bit_depth = format.bit_depth;
  Coding coding = coding_of(video);
  coding.interlaced_midway = format.interlaced && !video.interlaced;
  if (const auto sequence = coded == nullptr ? std::nullopt : read_sequence(video.codec, coded)) {
    video.decoder_frames = sequence->pictures;
    coding.smallest_block = sequence->smallest_block;
    coding.extra_references = sequence->extra_references;
  }
  video.coding = std::make_shared<const Coding>(std::move(coding));
  video.interlaced = format.interlaced;

  const auto explain = [&](Error error) {
    error.message =
        fmt::format("the video changes to {}x{} midway, and {}", format.width, format.height, error.message);
    return error;
  };
  const auto announce = [&](const Error& why) {
    Error warning = explain(why);
    warning.code = warning::waiting_for_memory;
    gst::post_warning(decoder, warning);
  };
  return make_execution_plan(pinned_job(plan_), input, plan_.selection)
      .and_then([&](const ExecutionPlan& changed) {
        gst::declare_kept_frames(decoder, kept_by_decoder(changed));
        return reservation_.reserve_for(changed, {wait_timeout_, stop_.get_token(), announce});
      })
      .map_error(explain);
}

}  // namespace tidepool::pipeline
