#include <algorithm>
#include <atomic>
#include <tuple>

#include <fmt/format.h>
extern "C" {
#include <libavutil/pixdesc.h>
}

#include "gst-plugin/codecs/lean/alpha_flattener.h"
#include "gst-plugin/codecs/lean/av.h"
#include "gst-plugin/codecs/lean/ffmpeg_versions.h"
#include "gst-plugin/codecs/lean/libavcodec_stream.h"
#include "gst-plugin/codecs/lean/picture_copier.h"
#include "gst-plugin/codecs/lean/picture_decoder.h"
#include "gst-plugin/support/guard.h"

namespace tidepool::codecs {
namespace {

using Coded = PictureDecoder::Coded;
using GetBuffer = int (*)(AVCodecContext*, AVFrame*, int);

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
          ffmpeg::fields_of(frame).interlaced};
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

/// Lets libavcodec allocate a frame, which then keeps `mark` alive.
int allocate_marked(AVCodecContext& context, AVFrame& frame, int flags, std::shared_ptr<void> mark) {
  using Mark = std::shared_ptr<void>;
  auto kept = std::make_unique<Mark>(std::move(mark));
  av_buffer_unref(&frame.opaque_ref);
  frame.opaque_ref = av_buffer_create(
      nullptr, 0, [](void* owned, std::uint8_t* /*data*/) { delete static_cast<Mark*>(owned); }, kept.get(),
      0);
  if (frame.opaque_ref == nullptr) {
    return AVERROR(ENOMEM);
  }
  std::ignore = kept.release();
  return avcodec_default_get_buffer2(&context, &frame, flags);
}

void add_details(const AVFrame& frame, Picture& picture) {
  picture.number = static_cast<std::uint32_t>(frame.pts);
  picture.top_field_first = ffmpeg::fields_of(frame).top_first;
  picture.repeats_field = frame.repeat_pict == 1;
  picture.damaged = frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0;
  if (const AVFrameSideData* side = av_frame_get_side_data(&frame, AV_FRAME_DATA_A53_CC)) {
    picture.captions = {side->data, side->size};
  }
}

class Libavcodec final : public PictureDecoder {
 public:
  Libavcodec(LibavcodecStream stream, Easel& easel, Prepare prepare)
      : stream_(std::move(stream)), easel_(easel), prepare_(std::move(prepare)) {}

  Result<> start(std::uint32_t threads) {
    const GetBuffer draw = [](AVCodecContext* context, AVFrame* frame, int flags) {
      return gst::guarded(AVERROR(ENOMEM), [&] {
        auto& self = *static_cast<Libavcodec*>(context->opaque);
        return self.stream_.is_copied()
                   ? allocate_marked(*context, *frame, flags,
                                     self.easel_.mark(static_cast<std::uint32_t>(frame->pts)))
                   : self.allocate(*frame);
      });
    };
    return open(threads, draw, this).map([&](AvOwned<AVCodecContext> context) {
      context_ = std::move(context);
    });
  }

  /// A second decoder is stopped at the point where it asks for memory.
  std::optional<PictureFormat> peek(Coded coded) override {
    if (stream_.is_copied()) {
      return std::nullopt;
    }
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

  Result<> decode(Coded coded, Coded alpha, std::uint32_t number, bool keyframe, const Show& show) override {
    const auto packet = stream_.next_packet(coded, alpha);
    packet->pts = number;
    packet->flags = keyframe ? AV_PKT_FLAG_KEY : 0;
    const int sent = avcodec_send_packet(context_.get(), packet.get());
    const int status = std::min(sent, show_ready(show));
    if (const int format = refused_format_; format != AV_PIX_FMT_NONE) {
      const auto refused = static_cast<AVPixelFormat>(format);
      return fail(errc::unsupported_setting,
                  fmt::format("{} pictures {}", av_get_pix_fmt_name(refused),
                              (stream_.is_copied() ? decoded_format(refused) : video_format(refused)) ==
                                      GST_VIDEO_FORMAT_UNKNOWN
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

  void configure(const GstStructure* caps, Coded record) override { stream_.configure(caps, record); }

 private:
  Result<AvOwned<AVCodecContext>> open(std::uint32_t threads, GetBuffer get_buffer, void* opaque) const {
    auto context = stream_.new_context();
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
    if (const int status = avcodec_open2(context.get(), nullptr, nullptr); status < 0) {
      return fail(
          av_error(status, fmt::format("the {} decoder cannot start", avcodec_get_name(context->codec_id))));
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
      if (status == 0 && stream_.is_copied()) {
        last_error = show_copy(*frame, show) ? last_error : AVERROR(EINVAL);
      } else if (status == 0) {
        show(picture_of(*frame));
      } else if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) {
        last_error = status;
        ++errors;
      }
    }
    return last_error;
  }

  [[nodiscard]] Picture picture_of(const AVFrame& frame) const {
    const auto& canvas = *static_cast<const Canvas*>(av_buffer_get_opaque(frame.buf[0]));
    Picture picture{canvas, format_of(frame, canvas.geometry, frame.width, frame.height),
                    canvas.geometry.planes()};
    for (std::size_t plane = 0; plane < picture.planes.offsets.size() && frame.data[plane] != nullptr;
         ++plane) {
      picture.planes.offsets[plane] = static_cast<gsize>(frame.data[plane] - canvas.data);
    }
    add_details(frame, picture);
    picture.reordering = static_cast<std::uint32_t>(context_->has_b_frames);
    return picture;
  }

  Result<> show_copy(AVFrame& frame, const Show& show) {
    const auto source = static_cast<AVPixelFormat>(frame.format);
    const Geometry geometry = Geometry::for_libavcodec(decoded_format(source), frame.width, frame.height);
    if (geometry.format == GST_VIDEO_FORMAT_UNKNOWN || std::max(frame.width, frame.height) > longest_side) {
      refused_format_ = frame.format;
      return {};
    }
    stream_.add_field_order(frame);
    PictureFormat format = format_of(frame, geometry, frame.width, frame.height);
    format.always_full_range = is_always_full_range(source);
    format.colour.range = has_full_range(frame) ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_UNKNOWN;
    // The element and the easel each keep their own failure.
    const auto canvas =
        prepare_(format) ? easel_.take(geometry, static_cast<std::uint32_t>(frame.pts)) : nullptr;
    if (!canvas) {
      return {};
    }
    return copier_.copy(frame, *canvas).map([&] {
      Picture picture{*canvas, format, geometry.planes()};
      add_details(frame, picture);
      picture.flattened = flattener_.flatten(frame, *canvas, context_->codec_id);
      show(picture);
    });
  }

  LibavcodecStream stream_;
  Easel& easel_;
  const Prepare prepare_;
  PictureCopier copier_;
  AlphaFlattener flattener_;
  std::atomic<int> refused_format_ = AV_PIX_FMT_NONE;
  AvOwned<AVCodecContext> context_;
};

}  // namespace

Result<std::unique_ptr<PictureDecoder>> open_libavcodec(const GstStructure* caps, Coded record,
                                                        std::uint32_t threads, Easel& easel,
                                                        PictureDecoder::Prepare prepare) {
  auto stream = LibavcodecStream::read(caps, record);
  if (!stream) {
    return fail(std::move(stream.error()));
  }
  auto decoder = std::make_unique<Libavcodec>(std::move(*stream), easel, std::move(prepare));
  return decoder->start(threads).map([&]() -> std::unique_ptr<PictureDecoder> { return std::move(decoder); });
}

}  // namespace tidepool::codecs
