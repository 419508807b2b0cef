#include "gst-plugin/codecs/lean/libav.h"

#include <algorithm>
#include <array>
#include <tuple>

#include <fmt/format.h>
extern "C" {
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

// `decoded_format` gives I420 for 4:2:0, 4:1:0 and grey above 8 bits; Y42B for 4:2:2 and 4:1:1; Y444 for
// 4:4:4 and 4:4:0; GBR for RGB, paletted, Bayer and XYZ; and GRAY8 for other grey. 9 and 10 bits take the
// 10-bit form, and deeper ones the 12-bit.
namespace tidepool::codecs {
namespace {

struct FormatPair {
  GstVideoFormat video;
  AVPixelFormat pixel;
};

// If a format appears in several pairs, a lookup returns the first.
constexpr std::array format_pairs{
    FormatPair{GST_VIDEO_FORMAT_I420, AV_PIX_FMT_YUV420P},
    FormatPair{GST_VIDEO_FORMAT_I420_10LE, AV_PIX_FMT_YUV420P10LE},
    FormatPair{GST_VIDEO_FORMAT_I420_12LE, AV_PIX_FMT_YUV420P12LE},
    FormatPair{GST_VIDEO_FORMAT_Y42B, AV_PIX_FMT_YUV422P},
    FormatPair{GST_VIDEO_FORMAT_I422_10LE, AV_PIX_FMT_YUV422P10LE},
    FormatPair{GST_VIDEO_FORMAT_I422_12LE, AV_PIX_FMT_YUV422P12LE},
    FormatPair{GST_VIDEO_FORMAT_Y444, AV_PIX_FMT_YUV444P},
    FormatPair{GST_VIDEO_FORMAT_Y444_10LE, AV_PIX_FMT_YUV444P10LE},
    FormatPair{GST_VIDEO_FORMAT_Y444_12LE, AV_PIX_FMT_YUV444P12LE},
    FormatPair{GST_VIDEO_FORMAT_GBR, AV_PIX_FMT_GBRP},
    FormatPair{GST_VIDEO_FORMAT_GBR_10LE, AV_PIX_FMT_GBRP10LE},
    FormatPair{GST_VIDEO_FORMAT_GBR_12LE, AV_PIX_FMT_GBRP12LE},
    FormatPair{GST_VIDEO_FORMAT_GRAY8, AV_PIX_FMT_GRAY8},
    FormatPair{GST_VIDEO_FORMAT_I420, AV_PIX_FMT_YUVJ420P},
    FormatPair{GST_VIDEO_FORMAT_Y42B, AV_PIX_FMT_YUVJ422P},
    FormatPair{GST_VIDEO_FORMAT_Y444, AV_PIX_FMT_YUVJ444P},
};

}  // namespace

AvPtr<AVCodecContext> quiet_context(const AVCodec* codec) {
  auto context = allocated(avcodec_alloc_context3(codec));
  context->log_level_offset = AV_LOG_MAX_OFFSET;
  return context;
}

Error av_error(int status, const std::string& doing) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return fail(status == AVERROR(ENOMEM) ? errc::out_of_memory : errc::codec_failed,
              fmt::format("{}: {}", doing, text.data()))
      .value();
}

GstVideoFormat video_format(AVPixelFormat format) {
  const auto* found = std::ranges::find(format_pairs, format, &FormatPair::pixel);
  return found == format_pairs.end() ? GST_VIDEO_FORMAT_UNKNOWN : found->video;
}

AVPixelFormat pixel_format(GstVideoFormat format) {
  const auto* found = std::ranges::find(format_pairs, format, &FormatPair::video);
  return found == format_pairs.end() ? AV_PIX_FMT_NONE : found->pixel;
}

GstVideoFormat decoded_format(AVPixelFormat format) {
  if (const GstVideoFormat same = video_format(format); same != GST_VIDEO_FORMAT_UNKNOWN) {
    return same;
  }
  const AVPixFmtDescriptor* layout = av_pix_fmt_desc_get(format);
  if (layout == nullptr || sws_isSupportedInput(format) == 0) {
    return GST_VIDEO_FORMAT_UNKNOWN;
  }
  // The components of a Bayer format share the bits of one sample.
  const int depth =
      (layout->flags & AV_PIX_FMT_FLAG_BAYER) != 0 ? av_get_bits_per_pixel(layout) : layout->comp[0].depth;
  const auto by_depth = [&](GstVideoFormat eight, GstVideoFormat ten, GstVideoFormat twelve) {
    return depth <= 8 ? eight : depth <= 10 ? ten : twelve;
  };
  if ((layout->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0 || format == AV_PIX_FMT_XYZ12LE ||
      format == AV_PIX_FMT_XYZ12BE) {
    return by_depth(GST_VIDEO_FORMAT_GBR, GST_VIDEO_FORMAT_GBR_10LE, GST_VIDEO_FORMAT_GBR_12LE);
  }
  if (layout->nb_components < 3) {
    return by_depth(GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_I420_12LE);
  }
  if (layout->log2_chroma_w == 0) {
    return by_depth(GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_Y444_10LE, GST_VIDEO_FORMAT_Y444_12LE);
  }
  return layout->log2_chroma_h == 0
             ? by_depth(GST_VIDEO_FORMAT_Y42B, GST_VIDEO_FORMAT_I422_10LE, GST_VIDEO_FORMAT_I422_12LE)
             : by_depth(GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_I420_12LE);
}

AvPtr<AVFrame> picture_on(std::unique_ptr<gst::MappedVideoFrame> mapped) {
  auto picture = allocated(av_frame_alloc());
  const GstVideoFrame& pixels = mapped->get();
  picture->format = pixel_format(GST_VIDEO_FRAME_FORMAT(&pixels));
  picture->width = GST_VIDEO_FRAME_WIDTH(&pixels);
  picture->height = GST_VIDEO_FRAME_HEIGHT(&pixels);
  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(&pixels); ++plane) {
    picture->data[plane] = static_cast<std::uint8_t*>(pixels.data[plane]);
    picture->linesize[plane] = GST_VIDEO_FRAME_PLANE_STRIDE(&pixels, plane);
  }
  picture->buf[0] = av_buffer_create(
      picture->data[0], 0,
      [](void* owned, std::uint8_t* /*data*/) { delete static_cast<gst::MappedVideoFrame*>(owned); },
      mapped.get(), AV_BUFFER_FLAG_READONLY);
  if (picture->buf[0] == nullptr) {
    throw std::bad_alloc{};
  }
  std::ignore = mapped.release();
  return picture;
}

}  // namespace tidepool::codecs
