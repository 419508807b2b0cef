#include <algorithm>
#include <atomic>
#include <tuple>

#include <fmt/format.h>
extern "C" {
#include <libavutil/pixdesc.h>
}

#include "gst-plugin/codecs/lean/libav.h"
#include "gst-plugin/codecs/lean/libavcodec_stream.h"
#include "gst-plugin/codecs/lean/picture_copier.h"
#include "gst-plugin/codecs/lean/picture_decoder.h"
#include "gst-plugin/support/ffmpeg_versions.h"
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

PictureFormat format_of(const AVFrame& frame, const FrameGeometry& geometry, int width, int height) {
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

/// Call it from `get_buffer2`, where the frame's size is the coded size.
FrameGeometry geometry_of(const AVFrame& frame) {
  return FrameGeometry::for_libavcodec(video_format(static_cast<AVPixelFormat>(frame.format)), frame.width,
                                       frame.height);
}

bool is_supported(const AVFrame& frame) {
  return geometry_of(frame).format != GST_VIDEO_FORMAT_UNKNOWN &&
         std::max(frame.width, frame.height) <= max_dimension;
}

/// Uses libavcodec's default allocator, and attaches `token` to the frame so that it is released with it.
int allocate_tracked(AVCodecContext& context, AVFrame& frame, int flags, std::shared_ptr<void> token) {
  using Token = std::shared_ptr<void>;
  auto kept = std::make_unique<Token>(std::move(token));
  av_buffer_unref(&frame.opaque_ref);
  frame.opaque_ref = av_buffer_create(
      nullptr, 0, [](void* owned, std::uint8_t* /*data*/) { delete static_cast<Token*>(owned); }, kept.get(),
      0);
  if (frame.opaque_ref == nullptr) {
    return AVERROR(ENOMEM);
  }
  std::ignore = kept.release();
  return avcodec_default_get_buffer2(&context, &frame, flags);
}

void add_details(const AVFrame& frame, DecodedPicture& picture) {
  picture.number = static_cast<std::uint32_t>(frame.pts);
  picture.top_field_first = ffmpeg::fields_of(frame).top_first;
  picture.repeats_field = frame.repeat_pict == 1;
  picture.damaged = frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0;
  if (const AVFrameSideData* side = av_frame_get_side_data(&frame, AV_FRAME_DATA_A53_CC)) {
    picture.captions = {side->data, side->size};
  }
}

class LibavcodecDecoder final : public PictureDecoder {
 public:
  LibavcodecDecoder(LibavcodecStream stream, DecoderAllocator& allocator, Prepare prepare)
      : stream_(std::move(stream)), allocator_(allocator), prepare_(std::move(prepare)) {}

  Result<> start(DecoderThreads threads) {
    const GetBuffer get_buffer = [](AVCodecContext* context, AVFrame* frame, int flags) {
      return gst::guarded(AVERROR(ENOMEM), [&] {
        auto& self = *static_cast<LibavcodecDecoder*>(context->opaque);
        return self.stream_.is_copied()
                   ? allocate_tracked(*context, *frame, flags,
                                      self.allocator_.track(static_cast<std::uint32_t>(frame->pts)))
                   : self.allocate(*frame);
      });
    };
    return open(threads, get_buffer, this).map([&](AvPtr<AVCodecContext> context) {
      context_ = std::move(context);
    });
  }

  /// Sends the packet to a temporary decoder, and aborts that when it asks for a buffer.
  std::optional<PictureFormat> peek(Coded coded) override {
    if (stream_.is_copied()) {
      return std::nullopt;
    }
    std::optional<PictureFormat> found;
    const GetBuffer record_format = [](AVCodecContext* context, AVFrame* frame, int /*flags*/) {
      if (is_supported(*frame)) {
        *static_cast<decltype(found)*>(context->opaque) =
            format_of(*frame, geometry_of(*frame), context->width, context->height);
      }
      return AVERROR_EXIT;
    };
    if (const auto probe = open({}, record_format, &found)) {
      avcodec_send_packet(probe->get(), packet_of(coded).get());
    }
    return found;
  }

  Result<> decode(Coded coded, Coded alpha, std::uint32_t number, bool keyframe,
                  const OnPicture& output) override {
    const auto packet = stream_.next_packet(coded, alpha);
    packet->pts = number;
    packet->flags = keyframe ? AV_PKT_FLAG_KEY : 0;
    const int sent = avcodec_send_packet(context_.get(), packet.get());
    const int status = std::min(sent, output_ready(output));
    if (const int format = unsupported_format_; format != AV_PIX_FMT_NONE) {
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

  void drain(const OnPicture& output) override {
    avcodec_send_packet(context_.get(), nullptr);
    output_ready(output);
    flush();
  }

  void flush() override { avcodec_flush_buffers(context_.get()); }

  void configure(const GstStructure* caps, Coded record) override { stream_.configure(caps, record); }

 private:
  Result<AvPtr<AVCodecContext>> open(DecoderThreads threads, GetBuffer get_buffer, void* opaque) const {
    auto context = stream_.new_context();
    context->opaque = opaque;
    context->get_buffer2 = get_buffer;
    context->thread_count = static_cast<int>(threads.count);
    context->thread_type = threads.share_pictures ? FF_THREAD_SLICE : context->thread_type;
    // Without this flag, cropping at the left is rounded to keep the planes aligned.
    context->flags |= AV_CODEC_FLAG_UNALIGNED;
#if FF_API_THREAD_SAFE_CALLBACKS
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    // Without this, libavcodec before version 60 frees frames late, on the caller's thread.
    context->thread_safe_callbacks = 1;
#pragma GCC diagnostic pop
#endif
    if (const int status = avcodec_open2(context.get(), nullptr, nullptr); status < 0) {
      return fail(
          av_error(status, fmt::format("the {} decoder cannot start", avcodec_get_name(context->codec_id))));
    }
    return context;
  }

  /// libavcodec calls this on any of its threads.
  int allocate(AVFrame& frame) {
    if (!is_supported(frame)) {
      unsupported_format_ = frame.format;
      return AVERROR(EINVAL);
    }
    auto frame_buffer = allocator_.take(geometry_of(frame), static_cast<std::uint32_t>(frame.pts));
    if (!frame_buffer) {
      return AVERROR(ENOMEM);
    }
    frame.buf[0] = av_buffer_create(
        frame_buffer->data, frame_buffer->geometry.bytes().count(),
        [](void* owned, std::uint8_t* /*data*/) { delete static_cast<FrameBuffer*>(owned); },
        frame_buffer.get(), 0);
    if (frame.buf[0] == nullptr) {
      return AVERROR(ENOMEM);
    }
    const FrameBuffer& allocated_buffer = *frame_buffer.release();
    const PlaneLayout planes = allocated_buffer.geometry.planes();
    for (std::size_t plane = 0; plane < planes.strides.size() && planes.strides[plane] > 0; ++plane) {
      frame.data[plane] = allocated_buffer.data + planes.offsets[plane];
      frame.linesize[plane] = planes.strides[plane];
    }
    return 0;
  }

  /// Outputs all finished pictures. Returns the last error, or zero.
  int output_ready(const OnPicture& output) {
    constexpr int max_errors = 64;
    const auto frame = allocated(av_frame_alloc());
    int last_error = 0;
    for (int status = 0, errors = 0;
         status != AVERROR(EAGAIN) && status != AVERROR_EOF && errors < max_errors;) {
      status = avcodec_receive_frame(context_.get(), frame.get());
      if (status == 0 && stream_.is_copied()) {
        last_error = output_copy(*frame, output) ? last_error : AVERROR(EINVAL);
      } else if (status == 0) {
        output(picture_of(*frame));
      } else if (status != AVERROR(EAGAIN) && status != AVERROR_EOF) {
        last_error = status;
        ++errors;
      }
    }
    return last_error;
  }

  [[nodiscard]] DecodedPicture picture_of(const AVFrame& frame) const {
    const auto& frame_buffer = *static_cast<const FrameBuffer*>(av_buffer_get_opaque(frame.buf[0]));
    DecodedPicture picture{frame_buffer, format_of(frame, frame_buffer.geometry, frame.width, frame.height),
                           frame_buffer.geometry.planes()};
    for (std::size_t plane = 0; plane < picture.planes.offsets.size() && frame.data[plane] != nullptr;
         ++plane) {
      picture.planes.offsets[plane] = static_cast<gsize>(frame.data[plane] - frame_buffer.data);
    }
    add_details(frame, picture);
    picture.reordering = static_cast<std::uint32_t>(context_->has_b_frames);
    return picture;
  }

  Result<> output_copy(AVFrame& frame, const OnPicture& output) {
    const auto source = static_cast<AVPixelFormat>(frame.format);
    const FrameGeometry geometry =
        FrameGeometry::for_libavcodec(decoded_format(source), frame.width, frame.height);
    if (geometry.format == GST_VIDEO_FORMAT_UNKNOWN || std::max(frame.width, frame.height) > max_dimension) {
      unsupported_format_ = frame.format;
      return {};
    }
    stream_.add_field_order(frame);
    PictureFormat format = format_of(frame, geometry, frame.width, frame.height);
    format.always_full_range = is_always_full_range(source);
    format.colour.range = has_full_range(frame) ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_UNKNOWN;
    // A failure here is recorded by the element or the allocator, so none is returned.
    const auto frame_buffer =
        prepare_(format) ? allocator_.take(geometry, static_cast<std::uint32_t>(frame.pts)) : nullptr;
    if (!frame_buffer) {
      return {};
    }
    return copier_.copy(frame, *frame_buffer).map([&] {
      DecodedPicture picture{*frame_buffer, format, geometry.planes()};
      add_details(frame, picture);
      picture.flattened = flattener_.flatten(frame, *frame_buffer, context_->codec_id);
      output(picture);
    });
  }

  LibavcodecStream stream_;
  DecoderAllocator& allocator_;
  const Prepare prepare_;
  PictureCopier copier_;
  AlphaFlattener flattener_;
  std::atomic<int> unsupported_format_ = AV_PIX_FMT_NONE;
  AvPtr<AVCodecContext> context_;
};

}  // namespace

Result<std::unique_ptr<PictureDecoder>> open_libavcodec(const GstStructure* caps, Coded record,
                                                        DecoderThreads threads, DecoderAllocator& allocator,
                                                        PictureDecoder::Prepare prepare) {
  auto stream = LibavcodecStream::read(caps, record);
  if (!stream) {
    return fail(std::move(stream.error()));
  }
  auto decoder = std::make_unique<LibavcodecDecoder>(std::move(*stream), allocator, std::move(prepare));
  return decoder->start(threads).map([&]() -> std::unique_ptr<PictureDecoder> { return std::move(decoder); });
}

}  // namespace tidepool::codecs
