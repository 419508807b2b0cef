#include "gst-plugin/codecs/lean/picture_copier.h"

#include <algorithm>
#include <array>

extern "C" {
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include "gst-plugin/support/ffmpeg_versions.h"

namespace tidepool::codecs {
namespace {

bool is_rgb(AVPixelFormat format) {
  return GST_VIDEO_FORMAT_INFO_IS_RGB(gst_video_format_get_info(decoded_format(format)));
}

bool is_grey(AVPixelFormat format) {
  return !is_rgb(format) && av_pix_fmt_desc_get(format)->nb_components < 3;
}

/// Maps YUVJ formats to their plain equivalents, because libswscale prints a warning for them.
AVPixelFormat without_range(AVPixelFormat format) {
  return format == AV_PIX_FMT_YUVJ411P   ? AV_PIX_FMT_YUV411P
         : format == AV_PIX_FMT_YUVJ440P ? AV_PIX_FMT_YUV440P
                                         : format;
}

/// Plane pointers and strides that address every `step`th row of a frame buffer, starting at row `first`.
struct TargetRows {
  TargetRows(const FrameBuffer& frame_buffer, int first, int step) {
    const PlaneLayout planes = frame_buffer.geometry.planes();
    for (std::size_t plane = 0; plane < data.size() && planes.strides[plane] > 0; ++plane) {
      data[plane] = frame_buffer.data + planes.offsets[plane] + std::ptrdiff_t{first} * planes.strides[plane];
      strides[plane] = planes.strides[plane] * step;
    }
  }

  std::array<std::uint8_t*, GST_VIDEO_MAX_PLANES> data{};
  std::array<int, GST_VIDEO_MAX_PLANES> strides{};
};

/// Blends a row of samples with `black` by their alpha. One sample covers `2^shift` pixels.
template <class Sample>
void fade(Sample* samples, const std::vector<std::uint16_t>& alpha, unsigned shift, std::uint32_t opaque,
          std::uint32_t black) {
  const float scale = 1.0F / static_cast<float>(opaque);
  const auto base = static_cast<float>(black);
  for (std::size_t index = 0; index << shift < alpha.size(); ++index) {
    const float weight = static_cast<float>(alpha[index << shift]) * scale;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is never negative.
    samples[index] = static_cast<Sample>(base + (static_cast<float>(samples[index]) - base) * weight + 0.5F);
  }
}

}  // namespace

bool is_always_full_range(AVPixelFormat format) {
  return is_rgb(format) || format == AV_PIX_FMT_YUVJ420P || format == AV_PIX_FMT_YUVJ422P ||
         format == AV_PIX_FMT_YUVJ444P || without_range(format) != format;
}

bool has_full_range(const AVFrame& picture) {
  const auto format = static_cast<AVPixelFormat>(picture.format);
  return picture.color_range == AVCOL_RANGE_JPEG || is_always_full_range(format) ||
         (picture.color_range == AVCOL_RANGE_UNSPECIFIED && is_grey(format));
}

void PictureCopier::SwsDeleter::operator()(SwsContext* context) const { sws_freeContext(context); }

Result<> PictureCopier::copy(const AVFrame& picture, const FrameBuffer& frame_buffer) {
  const auto format = static_cast<AVPixelFormat>(picture.format);
  if (video_format(format) != GST_VIDEO_FORMAT_UNKNOWN) {
    TargetRows target{frame_buffer, 0, 1};
    std::array<const std::uint8_t*, GST_VIDEO_MAX_PLANES> source{picture.data[0], picture.data[1],
                                                                 picture.data[2]};
    av_image_copy(target.data.data(), target.strides.data(), source.data(), picture.linesize, format,
                  picture.width, picture.height);
    return {};
  }
  // When chroma is upsampled vertically, each field must be interpolated separately. That needs whole chroma
  // rows in both fields, so if a few rows are left over, the whole frame is converted first to fill them.
  const int fewer_rows = av_pix_fmt_desc_get(format)->log2_chroma_h;
  const bool by_fields =
      ffmpeg::fields_of(picture).interlaced &&
      fewer_rows > static_cast<int>(gst_video_format_get_info(frame_buffer.geometry.format)->h_sub[1]);
  const int field_rows = by_fields ? picture.height / 2 >> fewer_rows << fewer_rows : 0;
  Result<> done = 2 * field_rows < picture.height
                      ? frames_.convert(picture, frame_buffer, 0, 1, picture.height)
                      : Result<>{};
  for (int field = 0; field < 2 && field_rows > 0 && done; ++field) {
    done = fields_.convert(picture, frame_buffer, field, 2, field_rows);
  }
  return done;
}

Result<> PictureCopier::SwsConverter::convert(const AVFrame& picture, const FrameBuffer& frame_buffer,
                                              int first, int step, int rows) {
  const auto format = static_cast<AVPixelFormat>(picture.format);
  // libswscale treats grey as full range, and would rescale the levels unless the output is full range too.
  const SwsConversion wanted{without_range(format), picture.width, rows,
                             has_full_range(picture) || is_grey(format)};
  if (!context || wanted != conversion) {
    conversion = wanted;
    context.reset(sws_alloc_context());
    if (!context) {
      throw std::bad_alloc{};
    }
    const auto set = [&](const char* source, const char* target, int from, int to) {
      av_opt_set_int(context.get(), source, from, 0);
      av_opt_set_int(context.get(), target, to, 0);
    };
    const int range = wanted.full_range && !is_rgb(format) ? 1 : 0;
    set("srcw", "dstw", wanted.width, wanted.width);
    set("srch", "dsth", rows, rows);
    set("src_format", "dst_format", wanted.from, pixel_format(frame_buffer.geometry.format));
    set("src_range", "dst_range", range, range);
    av_opt_set_int(context.get(), "sws_flags",
                   SWS_BICUBIC | SWS_BITEXACT | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP,
                   0);
    if (const int status = sws_init_context(context.get(), nullptr, nullptr); status < 0) {
      context.reset();
      return fail(av_error(status, "libswscale cannot start"));
    }
  }
  std::array<const std::uint8_t*, GST_VIDEO_MAX_PLANES> source{};
  std::array<int, GST_VIDEO_MAX_PLANES> strides{};
  for (std::size_t plane = 0; plane < source.size() && picture.data[plane] != nullptr; ++plane) {
    source[plane] = picture.data[plane] + std::ptrdiff_t{first} * picture.linesize[plane];
    strides[plane] = picture.linesize[plane] * step;
  }
  const TargetRows target{frame_buffer, first, step};
  const int status = sws_scale(context.get(), source.data(), strides.data(), 0, rows, target.data.data(),
                               target.strides.data());
  return status < 0 ? fail(av_error(status, "a picture cannot be converted")) : Result<>{};
}

std::uint32_t AlphaFlattener::read_row(const AVFrame& picture, int row) {
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format));
  std::array<const std::uint8_t*, 4> planes{picture.data[0], picture.data[1], picture.data[2],
                                            picture.data[3]};
  row_.resize(picture.width);
  const int component = layout.nb_components - 1;
  av_read_image_line2(row_.data(), planes.data(), picture.linesize, &layout, 0, row, component, picture.width,
                      0, sizeof(std::uint16_t));
  if ((layout.flags & AV_PIX_FMT_FLAG_PAL) != 0) {
    const auto* palette = reinterpret_cast<const std::uint32_t*>(picture.data[1]);
    std::ranges::transform(row_, row_.begin(), [&](std::uint16_t index) { return palette[index] >> 24U; });
  }
  return (1U << static_cast<unsigned>(layout.comp[component].depth)) - 1;
}

/// 32-bit RGB from Windows has a fourth byte that is usually padding and all zeros, and some palettes do the
/// same. That byte is therefore treated as alpha only once some pixel has a non-zero value in it.
bool AlphaFlattener::alpha_is_in_use(const AVFrame& picture, AVCodecID codec) {
  constexpr std::array has_real_alpha{AV_CODEC_ID_GIF, AV_CODEC_ID_PNG, AV_CODEC_ID_APNG, AV_CODEC_ID_QTRLE};
  const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format));
  if ((layout.flags & AV_PIX_FMT_FLAG_ALPHA) == 0 || layout.comp[0].depth > 16) {
    return false;
  }
  seen_alpha_ = seen_alpha_ || std::ranges::count(has_real_alpha, codec) > 0 ||
                (layout.flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) == 0;
  for (int row = 0; row < picture.height && !seen_alpha_; ++row) {
    read_row(picture, row);
    seen_alpha_ = std::ranges::any_of(row_, std::identity{});
  }
  return seen_alpha_;
}

bool AlphaFlattener::flatten(const AVFrame& picture, const FrameBuffer& frame_buffer, AVCodecID codec) {
  if (!alpha_is_in_use(picture, codec)) {
    return false;
  }
  const GstVideoFormatInfo& format = *gst_video_format_get_info(frame_buffer.geometry.format);
  const PlaneLayout planes = frame_buffer.geometry.planes();
  const unsigned depth = format.depth[0];
  const bool has_chroma = GST_VIDEO_FORMAT_INFO_IS_YUV(&format);
  const std::uint32_t black = has_full_range(picture) ? 0 : 16U << (depth - 8);
  bool transparent = false;
  for (int row = 0; row < picture.height; ++row) {
    const std::uint32_t opaque = read_row(picture, row);
    // ProRes can decode an opaque pixel to a 12-bit alpha just below the maximum, so allow a small tolerance.
    if (std::ranges::min(row_) >= opaque - (opaque >> 8U)) {
      continue;
    }
    transparent = true;
    for (guint component = 0; component < format.n_components; ++component) {
      if (row % (1 << format.h_sub[component]) != 0) {
        continue;
      }
      const guint plane = format.plane[component];
      guint8* line = frame_buffer.data + planes.offsets.at(plane) +
                     std::ptrdiff_t{row >> format.h_sub[component]} * planes.strides.at(plane);
      const std::uint32_t rest = has_chroma && component > 0 ? 1U << (depth - 1) : black;
      depth > 8 ? fade(reinterpret_cast<std::uint16_t*>(line), row_, format.w_sub[component], opaque, rest)
                : fade(line, row_, format.w_sub[component], opaque, rest);
    }
  }
  return transparent;
}

}  // namespace tidepool::codecs
