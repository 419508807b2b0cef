#include "gst-plugin/codecs/lean/encoder.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <fmt/format.h>

#include "gst-plugin/codecs/encoding.h"
#include "gst-plugin/support/messages.h"

namespace tidepool::codecs {
namespace {

/// Maps the `field` of an `unsupported_setting` error to the name of the element's property.
std::string_view property_for(std::string_view setting) {
  static const std::map<std::string_view, std::string_view> properties{
      {"speed", "speed-preset"},           {"rate_control", "rate-control"},     {"bitrate_kbps", "bitrate"},
      {"max_bitrate_kbps", "max-bitrate"}, {"lookahead", "rc-lookahead"},        {"b_frames", "b-frames"},
      {"ref_frames", "ref-frames"},        {"keyframe_interval", "key-int-max"}, {"codec", "framerate"}};
  const auto found = properties.find(setting);
  return found == properties.end() ? setting : found->second;
}

/// Returns the caps' frame rate. If they have none, it is derived from the first frame's duration, or is 25
/// fps.
AVRational frame_rate(const GstVideoInfo& format, GstClockTime first_duration) {
  if (format.fps_n > 0) {
    return {format.fps_n, format.fps_d};
  }
  const bool plausible = first_duration >= GST_SECOND / 240 && first_duration <= GST_SECOND;
  return plausible ? av_d2q(double{GST_SECOND} / static_cast<double>(first_duration), 60'000)
                   : AVRational{25, 1};
}

void add_captions(GstBuffer* from, AVFrame& picture) {
  const GstVideoCaptionMeta* captions = gst_buffer_get_video_caption_meta(from);
  if (captions != nullptr && captions->caption_type == GST_VIDEO_CAPTION_TYPE_CEA708_RAW) {
    if (AVFrameSideData* side = av_frame_new_side_data(&picture, AV_FRAME_DATA_A53_CC, captions->size)) {
      std::memcpy(side->data, captions->data, captions->size);
    }
  }
}

/// Whether a running encoder can continue with frames of the new format.
bool is_compatible(const GstVideoCodecState& before, const GstVideoCodecState& after) {
  const auto same = [&](const char* field) {
    return g_strcmp0(gst_structure_get_string(gst_caps_get_structure(before.caps, 0), field),
                     gst_structure_get_string(gst_caps_get_structure(after.caps, 0), field)) == 0;
  };
  return gst_video_info_is_equal(&before.info, &after.info) != FALSE && same("mastering-display-info") &&
         same("content-light-level");
}

/// 10-bit x264 reads chroma rows 32 bytes at a time, so it would read past the end of a frame whose stride is
/// not padded to that.
bool needs_padding(const AVCodecContext& encoder, const AVFrame& picture) {
  return encoder.codec_id == AV_CODEC_ID_H264 && picture.format == AV_PIX_FMT_YUV420P10 &&
         picture.linesize[2] < GST_ROUND_UP_32(picture.width);
}

}  // namespace

GstClockTime EncoderTimeline::length_of(std::int64_t ticks) const {
  return gst_util_uint64_scale(ticks, GST_SECOND * numerator_, denominator_);
}

std::int64_t EncoderTimeline::add(GstClockTime time) {
  origin_ = last_ ? origin_ : time;
  const auto nearest = static_cast<std::int64_t>(
      gst_util_uint64_scale_round(time - std::min(time, origin_), denominator_, GST_SECOND * numerator_));
  last_ = last_ ? std::max(nearest, *last_ + 1) : 0;
  times_.emplace(*last_, time);
  return *last_;
}

GstClockTimeDiff EncoderTimeline::decode_time(std::int64_t tick) {
  auto known = times_.upper_bound(tick);
  if (known == times_.begin()) {
    const std::int64_t early = std::max<std::int64_t>(-tick, 0);
    GstClockTime lead = length_of(early);
    if (previous_dts_ && *previous_dts_ < origin_) {
      // Limit the lead, so that DTS stays after the previous stream's last one however early the tick is.
      lead = std::min(lead, gst_util_uint64_scale(origin_ - *previous_dts_, early, early + 1));
    }
    return GST_CLOCK_DIFF(lead, origin_);
  }
  times_.erase(times_.begin(), --known);
  return static_cast<GstClockTimeDiff>(known->second);
}

const char* coded_caps(EncoderLibrary library) {
  constexpr std::array caps{gst::h264_caps, gst::hevc_caps, gst::av1_caps, "video/x-vp9"};
  return caps.at(static_cast<std::size_t>(library));
}

LeanEncoderElement::LeanEncoderElement(GstVideoEncoder* element, EncoderLibrary library)
    : element_(element), library_(library) {
  if (reorders(library)) {
    gst_video_encoder_set_min_pts(element, gst::earliest_time);
  }
  gst_pad_add_probe(
      GST_VIDEO_ENCODER_SINK_PAD(element), GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* /*pad*/, GstPadProbeInfo* info, gpointer self) {
        info->data = static_cast<LeanEncoderElement*>(self)->fill_in_pts(GST_PAD_PROBE_INFO_BUFFER(info));
        return GST_PAD_PROBE_OK;
      },
      this, nullptr);
}

/// This runs in a pad probe, ahead of the base class, because GStreamer 1.22 adds its time offset even to
/// GST_CLOCK_TIME_NONE.
GstBuffer* LeanEncoderElement::fill_in_pts(GstBuffer* frame) noexcept {
  if (!GST_BUFFER_PTS_IS_VALID(frame)) {
    frame = gst_buffer_make_writable(frame);
    GST_BUFFER_PTS(frame) = std::max(next_time_, element_->input_segment.start);
  }
  const AVRational rate = input_ ? frame_rate(input_->info, GST_CLOCK_TIME_NONE) : AVRational{1, 0};
  next_time_ = frame->pts + (GST_BUFFER_DURATION_IS_VALID(frame)
                                 ? frame->duration
                                 : gst_util_uint64_scale_int(GST_SECOND, rate.den, rate.num));
  return frame;
}

bool LeanEncoderElement::set_format(GstVideoCodecState* state) {
  if (input_ && !is_compatible(*input_, *state)) {
    (void)finish();  // If a push fails here, the next frame reports it.
  }
  input_.reset(gst_video_codec_state_ref(state));
  const gst::CodecState output{
      gst_video_encoder_set_output_state(element_, gst_caps_from_string(coded_caps(library_)), state)};
  // The MP4 muxers of GStreamer 1.22 crash on VP9 caps that have no chroma site.
  if (output && library_ == EncoderLibrary::vpx_vp9 &&
      output->info.chroma_site == GST_VIDEO_CHROMA_SITE_UNKNOWN) {
    output->info.chroma_site = GST_VIDEO_CHROMA_SITE_MPEG2;
  }
  return output != nullptr;
}

Result<> LeanEncoderElement::open(const GstVideoCodecFrame& first) {
  const GstVideoInfo& info = input_->info;
  const AVRational rate = frame_rate(info, first.duration);
  const EncodedFormat format{static_cast<std::uint32_t>(info.width), static_cast<std::uint32_t>(info.height),
                             GST_VIDEO_INFO_COMP_DEPTH(&info, 0), av_q2d(rate)};
  auto chosen = choose(library_, settings.read(), format);
  if (!chosen) {
    chosen.error().message =
        fmt::format("{}: {}", property_for(chosen.error().field), chosen.error().message);
    return fail(std::move(chosen.error()));
  }
  return open_encoder(*chosen, info, rate, input_->caps).map([&](AvPtr<AVCodecContext> context) {
    context_ = std::move(context);
    timeline_.emplace(context_->time_base.num, context_->time_base.den, last_decode_time_);
    supports_forced_keyframes_ = supports_forced_keyframes(*chosen);
    const GstClockTime latency =
        gst_util_uint64_scale_int_ceil(chosen->delay() * GST_SECOND, rate.den, rate.num);
    gst_video_encoder_set_latency(element_, latency, latency);
  });
}

GstFlowReturn LeanEncoderElement::encode(gst::CodecFrame frame) {
  auto pixels = gst::take_pixels(*frame);
  // If the library cannot force a keyframe, restart it, since a new stream begins with one.
  const bool restart = GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME(frame.get()) && !supports_forced_keyframes_;
  if (const GstFlowReturn drained = restart ? finish() : GST_FLOW_OK; drained != GST_FLOW_OK) {
    return drained;
  }
  if (const Result<> opened = context_ ? Result<>{} : open(*frame); !opened) {
    return gst::post_flow_error(element_, opened.error());
  }
  const std::int64_t tick = timeline_->add(frame->pts);
  if (const Result<> sent = send(pixels.get(), GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME(frame.get()), tick);
      !sent) {
    return gst::post_flow_error(element_, sent.error());
  }
  pixels.reset();  // Release the input before the push, which may block.
  pending_.emplace(tick, std::move(frame));
  return push_packets();
}

Result<> LeanEncoderElement::send(GstBuffer* frame, bool keyframe, std::int64_t tick) {
  auto mapped = gst::MappedVideoFrame::map(input_->info, frame, GST_MAP_READ);
  if (!mapped) {
    return fail(errc::codec_failed, "a frame cannot be read");
  }
  const auto picture = picture_on(std::move(mapped));
  picture->width = context_->width;
  picture->height = context_->height;
  picture->color_range = context_->color_range;
  picture->pts = tick;
  picture->pict_type = keyframe ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
  add_captions(frame, *picture);
  // av_frame_make_writable copies the read-only picture into a buffer with padded rows.
  int status = needs_padding(*context_, *picture) ? av_frame_make_writable(picture.get()) : 0;
  status = status < 0 ? status : avcodec_send_frame(context_.get(), picture.get());
  return status < 0 ? fail(av_error(status, fmt::format("{} cannot encode a frame", context_->codec->name)))
                    : Result<>{};
}

GstFlowReturn LeanEncoderElement::push_packets() {
  const auto packet = allocated(av_packet_alloc());
  GstFlowReturn flow = GST_FLOW_OK;
  // Keep receiving after a failed push, because libavcodec accepts no frame while it has a packet waiting.
  for (int status = 0; (status = avcodec_receive_packet(context_.get(), packet.get())) != AVERROR(EAGAIN) &&
                       status != AVERROR_EOF;) {
    if (status < 0) {
      return gst::post_flow_error(element_,
                                  av_error(status, fmt::format("{} failed", context_->codec->name)));
    }
    const GstFlowReturn pushed = push(*packet);
    flow = flow == GST_FLOW_OK ? pushed : flow;
  }
  return flow;
}

GstFlowReturn LeanEncoderElement::push(const AVPacket& packet) {
  auto waiting = pending_.extract(packet.pts);
  if (!waiting) {
    return gst::post_flow_error(
        element_, fail(errc::codec_failed,
                       fmt::format("{} put out a frame that it was not given", context_->codec->name))
                      .value());
  }
  gst::CodecFrame frame = std::move(waiting.mapped());
  const GstClockTimeDiff decoded = timeline_->decode_time(packet.dts);
  frame->dts = reorders(library_) ? std::min<GstClockTime>(std::max<GstClockTimeDiff>(decoded, 0), frame->pts)
                                  : frame->pts;
  last_decode_time_ = frame->dts;
  frame->output_buffer = gst_buffer_new_memdup(packet.data, packet.size);
  if ((packet.flags & AV_PKT_FLAG_KEY) != 0) {
    GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame.get());
  }
  return gst_video_encoder_finish_frame(element_, frame.release());
}

GstFlowReturn LeanEncoderElement::finish() {
  if (!context_) {
    return GST_FLOW_OK;
  }
  const int status = avcodec_send_frame(context_.get(), nullptr);
  GstFlowReturn flow = status < 0
                           ? gst::post_flow_error(element_, av_error(status, "the encoder cannot be drained"))
                           : push_packets();
  if (flow == GST_FLOW_OK && !pending_.empty()) {
    flow = gst::post_flow_error(
        element_,
        fail(errc::frames_lost, fmt::format("{} lost {} frames", context_->codec->name, pending_.size()))
            .value());
  }
  close();
  return flow;
}

void LeanEncoderElement::close() {
  context_.reset();
  timeline_.reset();
  pending_.clear();
}

void LeanEncoderElement::flush() {
  if (context_ && library_ == EncoderLibrary::svt_av1) {
    // SVT-AV1 encodes its remaining frames on closing anyway, and prints an error unless it was sent the end
    // of the stream.
    avcodec_send_frame(context_.get(), nullptr);
  }
  close();
  last_decode_time_.reset();
  next_time_ = 0;
}

void LeanEncoderElement::stop() {
  flush();
  input_.reset();
}

}  // namespace tidepool::codecs
