#include "gst-plugin/codecs/lean/alpha_flattener.h"

#include <algorithm>
#include <array>

extern "C" {
#include <libavutil/pixdesc.h>
}

#include "gst-plugin/codecs/lean/picture_copier.h"

namespace tidepool::codecs {
namespace {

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
