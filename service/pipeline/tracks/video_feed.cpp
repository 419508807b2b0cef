#include "service/pipeline/tracks/video_feed.h"

#include <algorithm>

#include <fmt/format.h>
#include <gst/video/gstvideocodecalphameta.h>

#include "service/pipeline/graph/graph.h"
#include "service/pipeline/input/bitstream/dynamic_hdr.h"
#include "service/pipeline/input/bitstream/recovery_point.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/video_caps.h"
#include "service/pipeline/libav/captions.h"
#include "service/pipeline/libav/nal_units.h"
#include "service/pipeline/plan/picture.h"
#include "service/pipeline/tracks/video_output.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// Whether a VP8 or VP9 frame header marks the picture as a reference that is not shown.
bool is_hidden_reference(AVCodecID codec, const AVPacket& packet) {
  const unsigned first = packet.data[0];
  if (codec == AV_CODEC_ID_VP8) {
    return (first & 0x11U) == 0x01;
  }
  // A superframe ends with an index and always contains a shown frame. Profile 3 has one more header bit.
  const bool superframe = (packet.data[packet.size - 1] & 0xe0U) == 0xc0;
  const unsigned flags = (first & 0x30U) == 0x30 ? first : first >> 1U;
  return !superframe && first >> 6U == 2 && (flags & 0x5U) == 0;
}

bool should_give_frame(const AVCodecParameters& codec, const AVPacket& packet) {
  // In older codecs, a packet of at most this size only repeats the previous picture.
  constexpr int repeat_bytes = 16;
  constexpr int max_header_bytes = 4096;
  if ((packet.flags & AV_PKT_FLAG_DISCARD) != 0) {
    return false;
  }
  if (has_nal_units(codec.codec_id)) {
    const auto units =
        nal_units(packet.size > max_header_bytes ? "" : bytes_of(packet), nal_length_size(codec));
    return units.empty() ||
           std::ranges::any_of(units, [&](std::string_view unit) { return is_slice(codec.codec_id, unit); });
  }
  if (codec.codec_id == AV_CODEC_ID_VP8 || codec.codec_id == AV_CODEC_ID_VP9) {
    return !is_hidden_reference(codec.codec_id, packet);
  }
  return packet.size > repeat_bytes || codec.codec_id == AV_CODEC_ID_AV1;
}

/// Returns the last meta of a kind. A parser that skips packets can leave their metas on the next frame,
/// before that frame's own.
const GstReferenceTimestampMeta* last_timestamp_meta(GstBuffer* frame, const GstCaps* kind) {
  const GstReferenceTimestampMeta* last = nullptr;
  gpointer place = nullptr;
  while (const GstMeta* meta =
             gst_buffer_iterate_meta_filtered(frame, &place, GST_REFERENCE_TIMESTAMP_META_API_TYPE)) {
    const auto* mark = reinterpret_cast<const GstReferenceTimestampMeta*>(meta);
    last = mark->reference == kind ? mark : last;
  }
  return last;
}

/// Matroska stores the alpha channel of VP8 and VP9 as a block addition, which starts with an eight-byte id.
void add_alpha(const AVPacket& packet, GstBuffer* buffer) {
  constexpr std::string_view alpha_id{"\0\0\0\0\0\0\0\1", 8};
  if (std::string_view alpha = side_data_of(packet, AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL);
      alpha.starts_with(alpha_id)) {
    alpha.remove_prefix(alpha_id.size());
    gst_buffer_add_video_codec_alpha_meta(buffer, gst_buffer_new_memdup(alpha.data(), alpha.size()));
  }
}

}  // namespace

VideoFeed::VideoFeed(const VideoTrack& track, const InputFormat& format, Time tick, TrimWindow window,
                     GstElement* head, GstElement* decoder)
    : track_(track),
      window_(window),
      drains_at_edits_(!format.has(InputFormat::clock_jumps)),
      elementary_(format.has(InputFormat::elementary)),
      trusts_decoding_times_(format.has(InputFormat::has_pes_packets)),
      keeps_times_(track.timed),
      keeps_shown_times_(track.timed && !format.has(InputFormat::decoding_times_only)),
      keeps_lengths_(track.timed || format.has(InputFormat::frame_lengths)),
      input_(gst::adopt(gst_element_get_static_pad(head, "sink"))),
      shown_at_(gst::adopt(gst_caps_new_empty_simple("timestamp/x-tidepool-shown"))),
      hidden_(gst::adopt(gst_caps_new_empty_simple("timestamp/x-tidepool-hidden"))),
      number_(gst::adopt(gst_caps_new_empty_simple("timestamp/x-tidepool-number"))),
      caps_(gst::adopt(gst_caps_from_string(coding_of(track).stored_caps.c_str()))),
      loss_counter_(static_cast<int>(track.stream), track.codec == "mpeg4"),
      interlaced_(track.interlaced),
      clock_(track.frame_rate.value_or(default_frame_rate), keeps_lengths_, tick == 1ms ? GST_MSECOND : 0) {
  add_probe(decoder, "src", GST_PAD_PROBE_TYPE_BUFFER, [this](GstPad* /*pad*/, GstPadProbeInfo& info) {
    return accept_frame(info) ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
  });
  // The event that drains the decoder at an edit must not reach the encoders.
  add_probe(decoder, "src", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, [](GstPad* /*pad*/, GstPadProbeInfo& info) {
    return GST_EVENT_TYPE(info.data) == GST_EVENT_SEGMENT_DONE ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  });
}

void VideoFeed::send_format(const AVPacket& packet) {
  const std::string_view extradata = side_data_of(packet, AV_PKT_DATA_NEW_EXTRADATA);
  const bool changes = !extradata.empty() &&
                       gst_structure_has_field(gst_caps_get_structure(caps_.get(), 0), "codec_data") != FALSE;
  if (changes) {
    caps_ = gst::adopt(gst_caps_copy(caps_.get()));
    set_caps_buffer(caps_.get(), "codec_data", extradata);
  }
  if (sent_++ == 0) {
    begin_stream(input_.get(), caps_.get());
    return;
  }
  // An edit can start in an open GOP, and the decoder would reorder its pictures among those of the previous
  // edit. This event drains the decoder. It also makes the parser repeat the parameter sets, which NVDEC
  // forgets when it is drained.
  if (drains_at_edits_ && (packet.flags & discontinuity_flag) != 0) {
    gst_pad_send_event(input_.get(), gst_event_new_segment_done(GST_FORMAT_TIME, -1));
  }
  if (changes) {
    gst_pad_send_event(input_.get(), gst_event_new_caps(caps_.get()));
  }
}

Time VideoFeed::length_by_size(const AVPacket& packet, Time length_so_far) {
  const std::uint64_t size = packet.size;
  if (elementary_ && sent_bytes_ > 0 && size > 2 * largest_packet_) {
    largest_packet_ *= 2;
    return std::chrono::round<Time>(length_so_far *
                                    (static_cast<double>(size) / static_cast<double>(sent_bytes_)));
  }
  largest_packet_ = std::max(largest_packet_, size);
  sent_bytes_ += size;
  return {};
}

VideoLossCounter::SentPacket VideoFeed::describe(const AVCodecParameters& codec, const AVPacket& packet) {
  const Fraction rate = track_.frame_rate.value_or(default_frame_rate);
  const Time frame = Time{1s} * rate.denominator / rate.numerator;
  const Time own_length = packet.duration > 0 ? Time{packet.duration} : frame;
  const Time counted = last_sent_.decoded + last_sent_.length;
  const std::optional<Time> stated = keeps_times_ ? decoding_time(packet) : std::nullopt;
  // An AVI gets empty chunks while an encoder with B-frames delays its first frames. They are not a pause.
  if (sent_ == 2 && !keeps_shown_times_ && codec.video_delay > 0) {
    encoder_delay_ = std::max(stated.value_or(counted) - counted, 0ns);
  }
  const Time decoded = stated ? *stated - encoder_delay_ : counted;
  const Time shown = keeps_shown_times_ ? presentation_time(packet).value_or(decoded) : decoded;
  const Time three_quarters_frame = frame * 3 / 4;
  const bool brief = own_length < three_quarters_frame ||
                     std::chrono::abs(shown - last_sent_.shown) < three_quarters_frame ||
                     (keeps_shown_times_ && packet.pts == AV_NOPTS_VALUE);
  const bool keyframe = (packet.flags & AV_PKT_FLAG_KEY) != 0;
  return last_sent_ = {.shown = shown,
                       .decoded = decoded,
                       .length = own_length,
                       .keyframe = keyframe,
                       .recovery_point = keyframe && is_recovery_point(codec, packet),
                       .discontinuous = (packet.flags & discontinuity_flag) != 0,
                       .expected = should_give_frame(codec, packet),
                       .may_be_field = interlaced_ && brief,
                       .length_by_size = length_by_size(packet, counted)};
}

void VideoFeed::note_metadata(const AVCodecParameters& codec, const AVPacket& packet) {
  if (last_sent_.shown < window_.from || last_sent_.shown >= window_.until) {
    return;
  }
  dynamic_hdr_.merge(dynamic_hdr_in(packet, codec));
  if (!captioned_ && !caption_services(caption_data_in(bytes_of(packet))).empty()) {
    captioned_ = true;
  }
}

std::vector<Warning> VideoFeed::warnings() const {
  std::vector<Warning> warnings;
  if (only_pictures_) {
    return warnings;
  }
  warnings.reserve(dynamic_hdr_.size());
  for (const std::string& kind : dynamic_hdr_) {
    warnings.push_back({warning::metadata_dropped, describe_dropped_hdr(kind)});
  }
  return warnings;
}

/// Prepends the parameter sets if decoding starts at a recovery point, as in an open GOP. In GStreamer 1.26,
/// h264parse inserts those from the extradata only before an IDR frame. Returns null if the packet needs no
/// change.
Packet VideoFeed::add_parameter_sets_if_needed(const AVCodecParameters& codec, const AVPacket& packet) {
  if (const std::string_view extradata = side_data_of(packet, AV_PKT_DATA_NEW_EXTRADATA);
      !extradata.empty()) {
    current_extradata_ = extradata;
    awaits_keyframe_ = true;
  }
  awaits_keyframe_ |= drains_at_edits_ && (packet.flags & discontinuity_flag) != 0;
  if ((packet.flags & AV_PKT_FLAG_KEY) == 0 || !std::exchange(awaits_keyframe_, false) ||
      !is_recovery_point(codec, packet)) {
    return nullptr;
  }
  return with_parameter_sets(packet, codec,
                             current_extradata_.empty() ? extradata_of(codec) : current_extradata_);
}

Result<> VideoFeed::take(const AVStream& stream, const AVPacket& given) {
  if (std::cmp_not_equal(stream.index, track_.stream)) {
    return fail(
        errc::input_unsupported,
        fmt::format("the video changes from {} to {} at {:.1f} s; transcode the two parts apart",
                    track_.codec, video_codec_name(stream.codecpar->codec_id), in_seconds(last_sent_.shown)),
        "/input");
  }
  if (given.size == 0) {
    return {};
  }
  const Packet repaired = with_separate_units(given, *stream.codecpar);
  const Packet with_headers = add_parameter_sets_if_needed(*stream.codecpar, repaired ? *repaired : given);
  const AVPacket& packet = with_headers ? *with_headers : repaired ? *repaired : given;
  auto buffer = sent_ > 0 ? buffer_of(packet) : first_buffer_of(packet, stream, caps_.get());
  send_format(packet);
  buffer->pts = keeps_shown_times_ ? to_graph_time(packet.pts) : GST_CLOCK_TIME_NONE;
  buffer->dts = keeps_times_ && (!keeps_shown_times_ || packet.pts == AV_NOPTS_VALUE)
                    ? to_graph_time(packet.dts)
                    : buffer->pts;
  buffer->duration = keeps_lengths_ && packet.duration > 0 ? packet.duration : GST_CLOCK_TIME_NONE;
  if ((packet.flags & AV_PKT_FLAG_DISCARD) != 0) {
    gst_buffer_add_reference_timestamp_meta(buffer.get(), hidden_.get(), 0, GST_CLOCK_TIME_NONE);
  } else if (GST_BUFFER_PTS_IS_VALID(buffer.get())) {
    reorders_times_ = buffer->pts < std::exchange(last_sent_time_, buffer->pts) || reorders_times_;
    gst_buffer_add_reference_timestamp_meta(buffer.get(), shown_at_.get(), buffer->pts, buffer->duration);
  }
  gst_buffer_add_reference_timestamp_meta(buffer.get(), number_.get(),
                                          loss_counter_.sent(describe(*stream.codecpar, packet)),
                                          GST_CLOCK_TIME_NONE);
  note_metadata(*stream.codecpar, packet);
  if (const std::optional<Time> decoded = time_of(packet.dts); decoded && trusts_decoding_times_) {
    sent_beyond_window_ = *decoded >= window_.until ? sent_beyond_window_ + 1 : 0;
  }
  add_alpha(packet, buffer.get());
  // The failing element has usually posted a more specific error, which the bus delivers before this one.
  const GstFlowReturn flow = gst_pad_chain(input_.get(), buffer.release());
  return flow == GST_FLOW_OK ? Result<>{}
                             : fail(errc::transcode_failed,
                                    fmt::format("the video stopped flowing ({})", gst_flow_get_name(flow)));
}

/// No frame is shown before it is decoded, so the packets can tell before the decoder's queue has filled with
/// needless ones. A few more are sent, because some muxers give reordered frames a DTS that equals the PTS.
bool VideoFeed::passed_trim_end() const {
  constexpr unsigned deepest_pyramid = 5;
  return past_window_ || sent_beyond_window_ > deepest_pyramid;
}

Result<> VideoFeed::finish(Time /*input_end*/) {
  if (sent_ == 0) {
    begin_stream(input_.get(), caps_.get());
  }
  return gst_pad_send_event(input_.get(), gst_event_new_eos()) != FALSE
             ? Result<>{}
             : fail(errc::transcode_failed, "the video stopped flowing before its end");
}

/// Chooses between the packet's timestamp and the one from GstVideoDecoder, which alters timestamps in two
/// ways. It guesses a missing PTS from the DTS, which is right only if no frame has a PTS. And once any PTS
/// has gone backwards it outputs them sorted, which is right only if the muxer assigned them in decoding
/// order.
FrameTimes VideoFeed::times_of(GstBuffer* frame) {
  const GstReferenceTimestampMeta* own = last_timestamp_meta(frame, shown_at_.get());
  if (own == nullptr) {
    return {last_own_time_ || !keeps_times_ ? GST_CLOCK_TIME_NONE : frame->pts, frame->duration};
  }
  const GstClockTime before = std::exchange(last_own_time_, own->timestamp).value_or(0);
  out_of_order_ = out_of_order_ || (own->timestamp < before && !reorders_times_);
  return {out_of_order_ ? frame->pts : own->timestamp, own->duration};
}

bool VideoFeed::accept_frame(GstPadProbeInfo& info) {
  GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(&info);
  ++decoded_;
  const GstReferenceTimestampMeta* number = last_timestamp_meta(frame, number_.get());
  const std::optional<Time> decode_time =
      loss_counter_.decoded(number == nullptr ? std::nullopt : std::optional{number->timestamp},
                            GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_CORRUPTED));
  if (GST_BUFFER_FLAG_IS_SET(frame, GST_VIDEO_BUFFER_FLAG_INTERLACED)) {
    interlaced_ = true;
  }
  if (gst_buffer_get_reference_timestamp_meta(frame, hidden_.get()) != nullptr) {
    return false;
  }

  FrameTimes given = times_of(frame);
  // An AVI stores dropped frames as empty chunks, which show only as gaps in the decoding times.
  if (keeps_times_ && !keeps_shown_times_) {
    given.start = decode_time && to_graph_time(decode_time->count()) > last_start_
                      ? to_graph_time(decode_time->count())
                      : GST_CLOCK_TIME_NONE;
  }
  const FrameTimes times = clock_.next(given, to_graph_time(0));
  last_start_ = times.start;
  const Time start = from_graph_time(times.start);
  const Time end = from_graph_time(times.start + times.duration);
  past_window_ = past_window_ || start >= window_.until;
  // A frame from before the trim window is kept if it stays on screen well into the window.
  constexpr Time still = 250ms;
  if (past_window_ || (start < window_.from && end < window_.from + still)) {
    return false;
  }
  info.data = frame = gst_buffer_make_writable(frame);
  frame->pts = to_graph_time(std::max(start, window_.from).count());
  frame->duration = to_graph_time((end > window_.until + still ? window_.until : end).count()) - frame->pts;
  if (!captioned_ && !caption_services(caption_data_of(frame)).empty()) {
    captioned_ = true;
  }
  ++shown_;
  return true;
}

}  // namespace tidepool::pipeline
