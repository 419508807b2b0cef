#include "gst-plugin/lib/codecs/encoder.h"

#include <array>
#include <cstring>

#include <fmt/core.h>

#include "gst-plugin/lib/handles.h"
#include "gst-plugin/lib/messages.h"

namespace tidepool::codecs {
namespace {

/// Leaves room for decoding times before the first frame. The base class moves the segment by as much.
constexpr GstClockTime earliest_time = GST_SECOND * 60 * 60 * 1000;

bool reorders(Library library) { return library == Library::x264 || library == Library::x265; }

/// The base class reads a frame's flags and metas when its packet goes out, and never its pixels.
void drop_pixels(GstVideoCodecFrame& frame) {
  const auto input = gst::adopt(std::exchange(frame.input_buffer, gst_buffer_new()));
  gst_buffer_copy_into(frame.input_buffer, input.get(),
                       static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_METADATA), 0, -1);
  const auto drop_holders = [](GstBuffer* /*buffer*/, GstMeta** meta, gpointer /*data*/) -> gboolean {
    *meta = (*meta)->info->api == GST_PARENT_BUFFER_META_API_TYPE ? nullptr : *meta;
    return TRUE;
  };
  gst_buffer_foreach_meta(frame.input_buffer, drop_holders, nullptr);
}

void add_captions(GstBuffer* from, AVFrame& picture) {
  const GstVideoCaptionMeta* captions = gst_buffer_get_video_caption_meta(from);
  if (captions != nullptr && captions->caption_type == GST_VIDEO_CAPTION_TYPE_CEA708_RAW) {
    if (AVFrameSideData* side = av_frame_new_side_data(&picture, AV_FRAME_DATA_A53_CC, captions->size)) {
      std::memcpy(side->data, captions->data, captions->size);
    }
  }
}

/// Whether a running encoder can take frames of the new format.
bool encodes_alike(const GstVideoCodecState& before, const GstVideoCodecState& after) {
  GstVideoInfo timed_alike = after.info;
  timed_alike.fps_n = before.info.fps_n;
  timed_alike.fps_d = before.info.fps_d;
  const auto same = [&](const char* field) {
    return g_strcmp0(gst_structure_get_string(gst_caps_get_structure(before.caps, 0), field),
                     gst_structure_get_string(gst_caps_get_structure(after.caps, 0), field)) == 0;
  };
  return gst_video_info_is_equal(&before.info, &timed_alike) != FALSE && same("mastering-display-info") &&
         same("content-light-level");
}

}  // namespace

const char* coded_caps(Library library) {
  constexpr std::array caps{"video/x-h264,stream-format=byte-stream,alignment=au",
                            "video/x-h265,stream-format=byte-stream,alignment=au",
                            "video/x-av1,stream-format=obu-stream,alignment=tu", "video/x-vp9"};
  return caps.at(static_cast<std::size_t>(library));
}

Encoder::Encoder(GstVideoEncoder* element, Library library) : element_(element), library_(library) {
  if (reorders(library)) {
    gst_video_encoder_set_min_pts(element, earliest_time);
  }
}

EncoderSettings Encoder::settings() const {
  const std::scoped_lock lock{mutex_};
  return settings_;
}

bool Encoder::set_format(GstVideoCodecState* state) {
  if (input_ && !encodes_alike(*input_, *state)) {
    (void)finish();  // A failure to push comes back with the next frame.
  }
  input_.reset(gst_video_codec_state_ref(state));
  return CodecState{gst_video_encoder_set_output_state(element_, gst_caps_from_string(coded_caps(library_)),
                                                       state)} != nullptr;
}

Result<> Encoder::open() {
  return open_encoder(library_, settings(), input_->info, input_->caps)
      .map([&](AvOwned<AVCodecContext> context) {
        context_ = std::move(context);
        timeline_.emplace(context_->time_base.num, context_->time_base.den);
      });
}

GstFlowReturn Encoder::encode(CodecFrame frame) {
  if (const Result<> opened = context_ ? Result<>{} : open(); !opened) {
    return give_up(opened.error());
  }
  const Timeline::Stamp stamp = timeline_->add(frame->pts);
  frame->pts = GST_CLOCK_TIME_IS_VALID(frame->pts) ? frame->pts : stamp.time;
  if (const Result<> sent = send(*frame, stamp.tick); !sent) {
    return give_up(sent.error());
  }
  drop_pixels(*frame);
  pending_.emplace(stamp.tick, std::move(frame));
  report_latency();
  return push_packets();
}

Result<> Encoder::send(GstVideoCodecFrame& frame, std::int64_t tick) {
  auto mapped = MappedFrame::map(input_->info, frame.input_buffer, GST_MAP_READ);
  if (!mapped) {
    return fail(errc::codec_failed, "a frame cannot be read");
  }
  const auto picture = allocated(av_frame_alloc());
  const GstVideoFrame& pixels = mapped->get();
  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(&pixels); ++plane) {
    picture->data[plane] = static_cast<std::uint8_t*>(pixels.data[plane]);
    picture->linesize[plane] = GST_VIDEO_FRAME_PLANE_STRIDE(&pixels, plane);
  }
  // libavcodec has the mapping, and with it the buffer, for exactly as long as it needs the pixels.
  picture->buf[0] = av_buffer_create(
      picture->data[0], 0,
      [](void* owned, std::uint8_t* /*data*/) { delete static_cast<MappedFrame*>(owned); }, mapped.get(),
      AV_BUFFER_FLAG_READONLY);
  if (picture->buf[0] == nullptr) {
    return fail(av_error(AVERROR(ENOMEM), "a frame cannot be passed on"));
  }
  std::ignore = mapped.release();
  picture->format = context_->pix_fmt;
  picture->width = context_->width;
  picture->height = context_->height;
  picture->color_range = context_->color_range;
  picture->pts = tick;
  picture->pict_type =
      GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME(&frame) ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
  add_captions(frame.input_buffer, *picture);
  const int status = avcodec_send_frame(context_.get(), picture.get());
  return status < 0 ? fail(av_error(status, fmt::format("{} cannot encode a frame", context_->codec->name)))
                    : Result<>{};
}

GstFlowReturn Encoder::push_packets() {
  const auto packet = allocated(av_packet_alloc());
  GstFlowReturn flow = GST_FLOW_OK;
  // Even after a failed push, since the library takes no frame while it has a packet to give.
  for (int status = 0; (status = avcodec_receive_packet(context_.get(), packet.get())) != AVERROR(EAGAIN) &&
                       status != AVERROR_EOF;) {
    if (status < 0) {
      return give_up(av_error(status, fmt::format("{} failed", context_->codec->name)));
    }
    const GstFlowReturn pushed = push(*packet);
    flow = flow == GST_FLOW_OK ? pushed : flow;
  }
  return flow;
}

GstFlowReturn Encoder::push(const AVPacket& packet) {
  auto waiting = pending_.extract(packet.pts);
  if (!waiting) {
    return give_up(fail(errc::codec_failed,
                        fmt::format("{} put out a frame that it was not given", context_->codec->name))
                       .value());
  }
  CodecFrame frame = std::move(waiting.mapped());
  const GstClockTimeDiff decoded = timeline_->decode_time(packet.dts);
  frame->dts = reorders(library_) ? std::min<GstClockTime>(std::max<GstClockTimeDiff>(decoded, 0), frame->pts)
                                  : frame->pts;
  frame->output_buffer = gst_buffer_new_memdup(packet.data, packet.size);
  if ((packet.flags & AV_PKT_FLAG_KEY) != 0) {
    GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame.get());
  }
  return gst_video_encoder_finish_frame(element_, frame.release());
}

GstFlowReturn Encoder::finish() {
  if (!context_) {
    return GST_FLOW_OK;
  }
  const int status = avcodec_send_frame(context_.get(), nullptr);
  GstFlowReturn flow =
      status < 0 ? give_up(av_error(status, "the encoder cannot be drained")) : push_packets();
  if (flow == GST_FLOW_OK && !pending_.empty()) {
    flow = give_up(
        fail(errc::frames_lost, fmt::format("{} lost {} frames", context_->codec->name, pending_.size()))
            .value());
  }
  flush();
  return flow;
}

void Encoder::flush() {
  context_.reset();
  timeline_.reset();
  pending_.clear();
}

void Encoder::stop() {
  flush();
  input_.reset();
  reported_delay_ = 0;
}

/// No library says through libavcodec how long it keeps a frame, so this reports the longest that it has been
/// seen to.
void Encoder::report_latency() {
  if (pending_.size() > reported_delay_ + 1) {
    reported_delay_ = pending_.size() - 1;
    const GstClockTime latency =
        gst_util_uint64_scale(reported_delay_ * GST_SECOND, context_->framerate.den, context_->framerate.num);
    gst_video_encoder_set_latency(element_, latency, latency);
  }
}

GstFlowReturn Encoder::give_up(const Error& error) const {
  gst::post_error(GST_ELEMENT_CAST(element_), error);
  return GST_FLOW_ERROR;
}

}  // namespace tidepool::codecs
