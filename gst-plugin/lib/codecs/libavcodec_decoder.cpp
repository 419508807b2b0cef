#include <algorithm>
#include <atomic>
#include <string_view>
#include <vector>

#include <fmt/core.h>
extern "C" {
#include <libavutil/pixdesc.h>
}

#include "gst-plugin/lib/codecs/av.h"
#include "gst-plugin/lib/codecs/picture_decoder.h"
#include "gst-plugin/lib/guard.h"

namespace tidepool::codecs {
namespace {

using Coded = PictureDecoder::Coded;
using GetBuffer = int (*)(AVCodecContext*, AVFrame*, int);

const char* decoder_for(const GstStructure* caps) {
  const std::string_view type = gst_structure_get_name(caps);
  if (type == "video/mpeg") {
    gint version = 0;
    gst_structure_get_int(caps, "mpegversion", &version);
    return version == 4 ? "mpeg4" : "mpeg2video";
  }
  return type == "video/x-h264"   ? "h264"
         : type == "video/x-h265" ? "hevc"
         : type == "video/x-vp9"  ? "vp9"
                                  : "vp8";
}

GstVideoChromaSite site_of(AVChromaLocation location) {
  switch (location) {
    case AVCHROMA_LOC_CENTER:
      return GST_VIDEO_CHROMA_SITE_JPEG;
    case AVCHROMA_LOC_TOPLEFT:
      return GST_VIDEO_CHROMA_SITE_COSITED;
    default:
      return GST_VIDEO_CHROMA_SITE_MPEG2;
  }
}

PictureFormat format_of(const AVFrame& frame, const Geometry& geometry, int width, int height) {
  const bool full = frame.color_range == AVCOL_RANGE_JPEG;
  return {geometry,
          width,
          height,
          frame.sample_aspect_ratio.num,
          frame.sample_aspect_ratio.den,
          {full ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_UNKNOWN,
           gst_video_color_matrix_from_iso(frame.colorspace),
           gst_video_transfer_function_from_iso(frame.color_trc),
           gst_video_color_primaries_from_iso(frame.color_primaries)},
          site_of(frame.chroma_location),
          frame.interlaced_frame != 0};
}

/// For a frame that is to be allocated, whose size is then the coded one.
Geometry geometry_of(const AVFrame& frame) {
  return Geometry::for_libavcodec(video_format(static_cast<AVPixelFormat>(frame.format)), frame.width,
                                  frame.height);
}

bool is_drawable(const AVFrame& frame) {
  return geometry_of(frame).format != GST_VIDEO_FORMAT_UNKNOWN &&
         std::max(frame.width, frame.height) <= longest_side;
}

AvOwned<AVPacket> packet_of(Coded coded) {
  auto packet = allocated(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(coded.size())) < 0) {
    throw std::bad_alloc{};
  }
  std::ranges::copy(coded, packet->data);
  return packet;
}

class Libavcodec final : public PictureDecoder {
 public:
  Libavcodec(const AVCodec* codec, Coded record, Easel& easel)
      : codec_(codec), record_(record.begin(), record.end()), easel_(easel) {}

  Result<> start(std::uint32_t threads) {
    const GetBuffer draw = [](AVCodecContext* context, AVFrame* frame, int /*flags*/) {
      return gst::guarded(AVERROR(ENOMEM),
                          [&] { return static_cast<Libavcodec*>(context->opaque)->allocate(*frame); });
    };
    return open(threads, draw, this).map([&](AvOwned<AVCodecContext> context) {
      context_ = std::move(context);
    });
  }

  /// A second decoder is stopped at the point where it asks for memory.
  std::optional<PictureFormat> peek(Coded coded) override {
    std::optional<PictureFormat> found;
    const GetBuffer note = [](AVCodecContext* context, AVFrame* frame, int /*flags*/) {
      if (is_drawable(*frame)) {
        *static_cast<decltype(found)*>(context->opaque) =
            format_of(*frame, geometry_of(*frame), context->width, context->height);
      }
      return AVERROR_EXIT;
    };
    if (const auto scout = open(1, note, &found)) {
      avcodec_send_packet(scout->get(), packet_of(coded).get());
    }
    return found;
  }

  Result<> decode(Coded coded, std::uint32_t number, const Show& show) override {
    const auto packet = packet_of(coded);
    packet->pts = number;
    if (std::exchange(record_is_new_, false)) {
      if (auto* side = av_packet_new_side_data(packet.get(), AV_PKT_DATA_NEW_EXTRADATA, record_.size())) {
        std::ranges::copy(record_, side);
      }
    }
    const int sent = avcodec_send_packet(context_.get(), packet.get());
    const int status = std::min(sent, show_ready(show));
    if (const int format = refused_format_; format != AV_PIX_FMT_NONE) {
      return fail(errc::unsupported_setting,
                  fmt::format("{} pictures {}", av_get_pix_fmt_name(static_cast<AVPixelFormat>(format)),
                              video_format(static_cast<AVPixelFormat>(format)) == GST_VIDEO_FORMAT_UNKNOWN
                                  ? "have no format in GStreamer"
                                  : "of this size are too large"));
    }
    return status < 0 ? fail(av_error(status, "a frame cannot be decoded")) : Result<>{};
  }

  void drain(const Show& show) override {
    avcodec_send_packet(context_.get(), nullptr);
    show_ready(show);
    flush();
  }

  void flush() override { avcodec_flush_buffers(context_.get()); }

  void configure(Coded record) override {
    record_is_new_ = record_is_new_ || (!record.empty() && !std::ranges::equal(record, record_));
    record_.assign(record.begin(), record.end());
  }

 private:
  Result<AvOwned<AVCodecContext>> open(std::uint32_t threads, GetBuffer get_buffer, void* opaque) const {
    auto context = quiet_context(codec_);
    context->opaque = opaque;
    context->get_buffer2 = get_buffer;
    context->thread_count = static_cast<int>(threads);
    context->flags |= AV_CODEC_FLAG_UNALIGNED;  // So that it crops exactly.
#if FF_API_THREAD_SAFE_CALLBACKS
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    // Before version 60, frames are otherwise freed late, on the caller's thread.
    context->thread_safe_callbacks = 1;
#pragma GCC diagnostic pop
#endif
    if (!record_.empty()) {
      context->extradata =
          static_cast<std::uint8_t*>(av_mallocz(record_.size() + AV_INPUT_BUFFER_PADDING_SIZE));
      if (context->extradata == nullptr) {
        throw std::bad_alloc{};
      }
      std::ranges::copy(record_, context->extradata);
      context->extradata_size = static_cast<int>(record_.size());
    }
    if (const int status = avcodec_open2(context.get(), codec_, nullptr); status < 0) {
      return fail(av_error(status, fmt::format("the {} decoder cannot start", codec_->name)));
    }
    return context;
  }

  /// On any of the library's threads.
  int allocate(AVFrame& frame) {
    if (!is_drawable(frame)) {
      refused_format_ = frame.format;
      return AVERROR(EINVAL);
    }
    auto canvas = easel_.take(geometry_of(frame), static_cast<std::uint32_t>(frame.pts));
    if (!canvas) {
      return AVERROR(ENOMEM);
    }
    frame.buf[0] = av_buffer_create(
        canvas->data, canvas->geometry.bytes().count(),
        [](void* owned, std::uint8_t* /*data*/) { delete static_cast<Canvas*>(owned); }, canvas.get(), 0);
    if (frame.buf[0] == nullptr) {
      return AVERROR(ENOMEM);
    }
    const Canvas& drawn = *canvas.release();
    const Planes planes = drawn.geometry.planes();
    for (std::size_t plane = 0; plane < planes.strides.size() && planes.strides[plane] > 0; ++plane) {
      frame.data[plane] = drawn.data + planes.offsets[plane];
      frame.linesize[plane] = planes.strides[plane];
    }
    return 0;
  }

  /// The result is the last error, or zero.
  int show_ready(const Show& show) {
    constexpr int most_errors = 64;
    const auto frame = allocated(av_frame_alloc());
    int last_error = 0;
    for (int status = 0, errors = 0;
         status != AVERROR(EAGAIN) && status != AVERROR_EOF && errors < most_errors;) {
      status = avcodec_receive_frame(context_.get(), frame.get());
      if (status == 0) {
        show(picture_of(*frame));
      } else if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) {
        last_error = status;
        ++errors;
      }
    }
    return last_error;
  }

  static Picture picture_of(const AVFrame& frame) {
    const auto& canvas = *static_cast<const Canvas*>(av_buffer_get_opaque(frame.buf[0]));
    Picture picture{canvas, format_of(frame, canvas.geometry, frame.width, frame.height),
                    canvas.geometry.planes()};
    for (std::size_t plane = 0; plane < picture.planes.offsets.size() && frame.data[plane] != nullptr;
         ++plane) {
      picture.planes.offsets[plane] = static_cast<gsize>(frame.data[plane] - canvas.data);
    }
    picture.number = static_cast<std::uint32_t>(frame.pts);
    picture.top_field_first = frame.top_field_first != 0;
    picture.repeats_field = frame.repeat_pict == 1;
    picture.damaged = frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0;
    if (const AVFrameSideData* side = av_frame_get_side_data(&frame, AV_FRAME_DATA_A53_CC)) {
      picture.captions = {side->data, side->size};
    }
    return picture;
  }

  const AVCodec* const codec_;
  std::vector<guint8> record_;
  bool record_is_new_ = false;
  Easel& easel_;
  std::atomic<int> refused_format_ = AV_PIX_FMT_NONE;
  AvOwned<AVCodecContext> context_;
};

}  // namespace

Result<std::unique_ptr<PictureDecoder>> open_libavcodec(const GstStructure* caps, Coded record,
                                                        std::uint32_t threads, Easel& easel) {
  const AVCodec* codec = avcodec_find_decoder_by_name(decoder_for(caps));
  if (codec == nullptr) {
    return fail(errc::engine_unavailable, fmt::format("libavcodec was built without {}", decoder_for(caps)));
  }
  auto decoder = std::make_unique<Libavcodec>(codec, record, easel);
  return decoder->start(threads).map([&]() -> std::unique_ptr<PictureDecoder> { return std::move(decoder); });
}

}  // namespace tidepool::codecs
