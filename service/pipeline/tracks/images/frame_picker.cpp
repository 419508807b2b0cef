#include "service/pipeline/tracks/images/frame_picker.h"

#include <algorithm>

#include <fmt/format.h>

#include "gst-plugin/support/messages.h"
#include "gst-plugin/support/video_handles.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/tracks/video_output.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// Containers and users round times to milliseconds, so a frame counts as shown this long before it starts.
constexpr Time frame_time_rounding = 500us;

}  // namespace

FramePicker::FramePicker(PickerSetup setup)
    : setup_(std::move(setup)),
      plan_(*setup_.rendition.images),
      output_(gst::adopt(gst_element_get_static_pad(setup_.head, "src"))) {
  if (plan_.searches()) {
    add_probe(setup_.head, "sink", GST_PAD_PROBE_TYPE_BUFFER, [this](GstPad* /*pad*/, GstPadProbeInfo& info) {
      return is_within_search(GST_PAD_PROBE_INFO_BUFFER(&info)) ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
    });
    add_probe(setup_.readable, "sink", GST_PAD_PROBE_TYPE_BUFFER, [this](GstPad* pad, GstPadProbeInfo& info) {
      return is_best_so_far(pad, GST_PAD_PROBE_INFO_BUFFER(&info)) ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
    });
    return;
  }
  add_probe(setup_.head, "sink", GST_PAD_PROBE_TYPE_BUFFER, [this](GstPad* /*pad*/, GstPadProbeInfo& info) {
    hold(GST_PAD_PROBE_INFO_BUFFER(&info));
    return GST_PAD_PROBE_DROP;
  });
  add_probe(setup_.head, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [this](GstPad* /*pad*/, GstPadProbeInfo& info) {
              if (GST_EVENT_TYPE(info.data) == GST_EVENT_EOS) {
                end_stream();
              } else if (GST_EVENT_TYPE(info.data) == GST_EVENT_CAPS) {
                // The held frame has the old format.
                send_held(end_ - frame_time_rounding);
                held_.reset();
              }
              return GST_PAD_PROBE_OK;
            });
}

std::optional<Time> FramePicker::first_wanted(Time from) const {
  if (!plan_.first) {
    return done_ ? std::nullopt : std::optional{from};
  }
  const Time first = *plan_.first + frame_time_rounding;
  if (from <= first) {
    return first;
  }
  if (!plan_.every) {
    return std::nullopt;
  }
  return first + *plan_.every * ((from - first + *plan_.every - 1ns) / *plan_.every);
}

bool FramePicker::is_within_search(const GstBuffer* frame) {
  const Time start = from_graph_time(frame->pts);
  search_start_ = search_start_.value_or(start);
  if (!done_ && start - *search_start_ >= longest_blank_search) {
    finish();
  }
  return !done_;
}

/// Any frame that is clearly the best so far is encoded, because no better one may come.
bool FramePicker::is_best_so_far(GstPad* pad, GstBuffer* frame) {
  GstVideoInfo format;
  const auto caps = gst::adopt(gst_pad_get_current_caps(pad));
  const auto mapped = caps && gst_video_info_from_caps(&format, caps.get()) != FALSE
                          ? gst::MappedVideoFrame::map(format, frame, GST_MAP_READ)
                          : nullptr;
  // The next element reports a frame that cannot be read.
  if (!mapped) {
    return true;
  }
  const FrameContrast contrast = contrast_of(mapped->get(), setup_.rendition.picture.crop);
  const Time start = from_graph_time(frame->pts);
  if (contrast.is_strong() || (picked_ == 0 && !contrast.is_blank())) {
    finish();
  } else if (picked_ > 0 && !contrast.is_clearly_above(best_)) {
    // A weak frame after blank ones may be part of a fade, which is over once nothing better follows.
    if (!best_.is_blank() && start - *last_picked_ >= 1s) {
      finish();
    }
    return false;
  }
  best_ = contrast;
  ++picked_;
  last_picked_ = start;
  return true;
}

void FramePicker::hold(GstBuffer* frame) {
  send_held(from_graph_time(frame->pts) - frame_time_rounding);
  end_ = from_graph_time(frame->pts + frame->duration);
  held_ = done_ ? nullptr : gst::retain(frame);
}

void FramePicker::end_stream() {
  // With a variable rate, the last frame of a trim may be shown for longer than its stated duration.
  end_ = setup_.feed.passed_trim_end() ? setup_.window.until : std::min(end_, setup_.window.until);
  if (plan_.every) {
    // A video often starts late by its audio's priming. That sliver at the end gets no picture of its own.
    const Time sliver = std::min<Time>(30ms, *plan_.every / 2);
    send_held(std::max(end_ - sliver, *plan_.first + 1ns));
  } else {
    send_held(std::max(end_, setup_.input_end.value_or(end_)));
  }
  held_.reset();
}

void FramePicker::send_held(Time until) {
  const Time every = plan_.every.value_or(0ns);
  const auto due = [&] { return *plan_.first + every * static_cast<std::int64_t>(picked_); };
  while (held_ && !done_ && due() < until) {
    if (picked_ == most_pictures) {
      gst::post_error(
          setup_.head,
          fail(errc::invalid_job,
               fmt::format("a picture every {:g} s makes more than the {} that an output may have",
                           in_seconds(every), most_pictures),
               output_field("images/every_seconds", setup_.rendition.place.output))
              .value());
      done_ = true;
      return;
    }
    // The copy shares the pixels. It has the picture's time, which decides the subtitles that are drawn.
    auto picture = gst::adopt(gst_buffer_copy(held_.get()));
    picture->pts = to_graph_time(due().count());
    picture->duration = plan_.every ? every.count() : held_->duration;
    ++picked_;
    last_picked_ = from_graph_time(held_->pts);
    const GstFlowReturn flow = gst_pad_push(output_.get(), picture.release());
    // An element that fails in any other way posts its own error.
    if (flow == GST_FLOW_NOT_NEGOTIATED) {
      gst::post_error(
          setup_.head,
          fail(errc::transcode_failed, "the filters for pictures refuse the video's format").value());
    }
    if (flow != GST_FLOW_OK) {
      done_ = true;
    } else if (!plan_.every) {
      finish();
    }
  }
}

void FramePicker::finish() {
  done_ = true;
  setup_.on_done();
}

}  // namespace tidepool::pipeline
