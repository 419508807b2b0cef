#include "service/pipeline/tracks/video_feed.h"

#include <fmt/core.h>

#include "gst-plugin/lib/messages.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/video_caps.h"
#include "service/pipeline/planning/picture.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

GstClockTime in_graph(std::int64_t time) {
  return time < -graph_lead.count() ? GST_CLOCK_TIME_NONE : time + graph_lead.count();
}

Time on_timeline(GstClockTime time) { return Time{static_cast<std::int64_t>(time)} - graph_lead; }

Packet packet_of(GstBuffer* frame, const GstSegment& segment) {
  Packet packet = allocated(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(gst_buffer_get_size(frame))) < 0) {
    throw std::bad_alloc{};
  }
  gst_buffer_extract(frame, 0, packet->data, packet->size);
  // Encoders move their segment and their times alike.
  const auto placed = [&](GstClockTime time) {
    return on_timeline(time - segment.start + segment.base).count();
  };
  packet->pts = placed(frame->pts);
  packet->dts = placed(GST_BUFFER_DTS_OR_PTS(frame));
  packet->duration = GST_BUFFER_DURATION_IS_VALID(frame) ? static_cast<std::int64_t>(frame->duration) : 0;
  packet->flags = GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DELTA_UNIT) ? 0 : AV_PKT_FLAG_KEY;
  return packet;
}

}  // namespace

VideoFeed::VideoFeed(const VideoTrack& track, const InputFormat& format, Time tick, Window window,
                     GstElement* head, GstElement* decoder)
    : window_(window),
      keeps_times_(track.timed),
      keeps_shown_times_(track.timed && !format.has(InputFormat::decoding_times_only)),
      keeps_lengths_(track.timed || format.has(InputFormat::frame_lengths)),
      input_(gst::adopt(gst_element_get_static_pad(head, "sink"))),
      shown_at_(gst::adopt(gst_caps_new_empty_simple("timestamp/x-tidepool-shown"))),
      hidden_(gst::adopt(gst_caps_new_empty_simple("timestamp/x-tidepool-hidden"))),
      caps_(gst::adopt(gst_caps_from_string(coding_of(track).stored_caps.c_str()))),
      clock_(track.frame_rate.value_or(default_frame_rate), keeps_lengths_, tick == 1ms ? GST_MSECOND : 0) {
  add_probe(decoder, "src", GST_PAD_PROBE_TYPE_BUFFER, [this](GstPad* /*pad*/, GstPadProbeInfo& info) {
    return lets_out(info) ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  });
}

void VideoFeed::send_format(const AVPacket& packet) {
  const std::string_view record = side_data_of(packet, AV_PKT_DATA_NEW_EXTRADATA);
  const bool changes = !record.empty() &&
                       gst_structure_has_field(gst_caps_get_structure(caps_.get(), 0), "codec_data") != FALSE;
  if (changes) {
    caps_ = gst::adopt(gst_caps_copy(caps_.get()));
    set_record(caps_.get(), "codec_data", record);
  }
  if (sent_++ == 0) {
    begin_stream(input_.get(), caps_.get());
  } else if (changes) {
    gst_pad_send_event(input_.get(), gst_event_new_caps(caps_.get()));
  }
}

Result<> VideoFeed::take(const AVStream& stream, const AVPacket& packet) {
  if (packet.size == 0) {
    return {};
  }
  auto buffer = sent_ > 0 ? buffer_of(packet) : first_buffer_of(packet, stream, caps_.get());
  send_format(packet);
  buffer->pts = keeps_shown_times_ ? in_graph(packet.pts) : GST_CLOCK_TIME_NONE;
  buffer->dts = keeps_times_ && (!keeps_shown_times_ || packet.pts == AV_NOPTS_VALUE) ? in_graph(packet.dts)
                                                                                      : buffer->pts;
  buffer->duration = keeps_lengths_ && packet.duration > 0 ? packet.duration : GST_CLOCK_TIME_NONE;
  if ((packet.flags & AV_PKT_FLAG_DISCARD) != 0) {
    gst_buffer_add_reference_timestamp_meta(buffer.get(), hidden_.get(), 0, GST_CLOCK_TIME_NONE);
  } else if (GST_BUFFER_PTS_IS_VALID(buffer.get())) {
    reorders_times_ = buffer->pts < std::exchange(last_sent_time_, buffer->pts) || reorders_times_;
    gst_buffer_add_reference_timestamp_meta(buffer.get(), shown_at_.get(), buffer->pts, buffer->duration);
  }
  // The element at fault has usually posted a better message, which is then read first.
  const GstFlowReturn flow = gst_pad_chain(input_.get(), buffer.release());
  return flow == GST_FLOW_OK ? Result<>{}
                             : fail(errc::transcode_failed,
                                    fmt::format("the video stopped flowing ({})", gst_flow_get_name(flow)));
}

Result<> VideoFeed::finish(Time /*input_end*/) {
  if (sent_ == 0) {
    begin_stream(input_.get(), caps_.get());
  }
  return gst_pad_send_event(input_.get(), gst_event_new_eos()) != FALSE
             ? Result<>{}
             : fail(errc::transcode_failed, "the video stopped flowing before its end");
}

/// The decoder's base class guesses a missing time from the decoding times, which is right only where no
/// frame has one. Once any time has gone back it hands them out sorted, which is right only where a muxer has
/// given the frames their times in the order of their decoding.
FrameClock::Times VideoFeed::times_of(GstBuffer* frame) {
  const GstReferenceTimestampMeta* own = gst_buffer_get_reference_timestamp_meta(frame, shown_at_.get());
  if (own == nullptr) {
    return {last_own_time_ || !keeps_times_ ? GST_CLOCK_TIME_NONE : frame->pts, frame->duration};
  }
  const GstClockTime before = std::exchange(last_own_time_, own->timestamp).value_or(0);
  out_of_order_ = out_of_order_ || (own->timestamp < before && !reorders_times_);
  return {out_of_order_ ? frame->pts : own->timestamp, own->duration};
}

bool VideoFeed::lets_out(GstPadProbeInfo& info) {
  GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(&info);
  ++decoded_;
  if (gst_buffer_get_reference_timestamp_meta(frame, hidden_.get()) != nullptr) {
    return false;
  }

  const FrameClock::Times times = clock_.next(times_of(frame), in_graph(0));
  const Time start = on_timeline(times.start);
  const Time end = on_timeline(times.start + times.duration);
  reached_ = end;
  past_window_ = past_window_ || start >= window_.until;
  // A still picture that began before the window is what the window begins with.
  constexpr Time still = 250ms;
  if (past_window_ || (start < window_.from && end < window_.from + still)) {
    return false;
  }
  info.data = frame = gst_buffer_make_writable(frame);
  frame->pts = in_graph(std::max(start, window_.from).count());
  frame->duration = in_graph((end > window_.until + still ? window_.until : end).count()) - frame->pts;
  ++shown_;
  return true;
}

void write_video(GstElement* encoder, Writer::Port port) {
  add_probe(encoder, "src", GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [encoder, port](GstPad* pad, GstPadProbeInfo& info) {
              Result<> written;
              if ((info.type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
                written = port.write(packet_of(GST_PAD_PROBE_INFO_BUFFER(&info), segment_of(pad)),
                                     gst::adopt(gst_pad_get_current_caps(pad)).get());
              } else if (GST_EVENT_TYPE(info.data) == GST_EVENT_EOS) {
                written = port.end();
              }
              if (!written) {
                gst::post_error(encoder, written.error());
              }
              return GST_PAD_PROBE_OK;
            });
}

}  // namespace tidepool::pipeline
