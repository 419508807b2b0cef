#include "gst-plugin/codecs/lean/sprite_pixels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <fmt/format.h>
#include <zimg.h>
extern "C" {
#include <libavutil/imgutils.h>
#include <libswscale/swscale.h>
}

#include "gst-plugin/support/filter_graph.h"

namespace tidepool::codecs {
namespace {

constexpr int sprite_planes = 4;
constexpr int sprite_alpha_plane = 3;
/// zimg needs aligned rows and working memory.
constexpr int sprite_alignment = 64;

AvPtr<AVFrame> aligned_picture(AVPixelFormat format, int width, int height) {
  auto picture = allocated(av_frame_alloc());
  picture->format = format;
  picture->width = width;
  picture->height = height;
  return av_frame_get_buffer(picture.get(), sprite_alignment) >= 0 ? std::move(picture)
                                                                   : throw std::bad_alloc{};
}

/// Copies a sprite's pixels into the middle of a transparent picture.
std::shared_ptr<AVFrame> padded_sprite(const AVFrame& pixels, int left, int top, int width, int height) {
  auto padded = blank_sprite(width, height);
  for (int plane = 0; plane < sprite_planes; ++plane) {
    av_image_copy_plane(padded->data[plane] + std::ptrdiff_t{top} * padded->linesize[plane] + left,
                        padded->linesize[plane], pixels.data[plane], pixels.linesize[plane], pixels.width,
                        pixels.height);
  }
  return padded;
}

zimg_image_format rgb_format_of(const AVFrame& pixels, zimg_alpha_type_e alpha) {
  zimg_image_format format;
  zimg_image_format_default(&format, ZIMG_API_VERSION);
  format.width = pixels.width;
  format.height = pixels.height;
  format.pixel_type = ZIMG_PIXEL_BYTE;
  format.depth = 8;
  format.color_family = ZIMG_COLOR_RGB;
  format.matrix_coefficients = ZIMG_MATRIX_RGB;
  format.pixel_range = ZIMG_RANGE_FULL;
  format.alpha = alpha;
  return format;
}

template <class Buffer>
Buffer zimg_planes_of(const AVFrame& picture) {
  // zimg has red first, and FFmpeg has it third.
  const auto order = picture.format == AV_PIX_FMT_GBRAP ? std::array{2, 0, 1, 3} : std::array{0, 1, 2, 3};
  Buffer buffer{ZIMG_API_VERSION};
  for (std::size_t plane = 0; plane < order.size(); ++plane) {
    buffer.plane[plane] = {picture.data[order[plane]], picture.linesize[order[plane]], ZIMG_BUFFER_MAX};
  }
  return buffer;
}

Result<> convert_with_zimg(const AVFrame& from, const zimg_image_format& from_format, AVFrame& to,
                           const zimg_image_format& to_format) {
  constexpr double graphics_white_nits = 203;
  zimg_graph_builder_params choices;
  zimg_graph_builder_params_default(&choices, ZIMG_API_VERSION);
  // These parameters match FFmpeg's default bicubic filter.
  choices.resample_filter = ZIMG_RESIZE_BICUBIC;
  choices.filter_param_a = 0;
  choices.filter_param_b = 0.6;
  choices.nominal_peak_luminance = graphics_white_nits;
  const std::unique_ptr<zimg_filter_graph, decltype(&zimg_filter_graph_free)> graph{
      zimg_filter_graph_build(&from_format, &to_format, &choices), zimg_filter_graph_free};
  if (std::size_t size = 0;
      graph && zimg_filter_graph_get_tmp_size(graph.get(), &size) == ZIMG_ERROR_SUCCESS) {
    const std::unique_ptr<void, decltype(&std::free)> work{
        std::aligned_alloc(sprite_alignment, (size / sprite_alignment + 1) * sprite_alignment), std::free};
    const auto source = zimg_planes_of<zimg_image_buffer_const>(from);
    const auto target = zimg_planes_of<zimg_image_buffer>(to);
    if (zimg_filter_graph_process(graph.get(), &source, &target, work ? work.get() : throw std::bad_alloc{},
                                  nullptr, nullptr, nullptr, nullptr) == ZIMG_ERROR_SUCCESS) {
      return {};
    }
  }
  std::array<char, 256> text{};
  zimg_get_last_error(text.data(), text.size());
  return fail(errc::codec_failed, fmt::format("zimg cannot convert a picture to draw: {}", text.data()));
}

Result<std::shared_ptr<AVFrame>> as_planar_rgba(const AVFrame& picture) {
  const std::unique_ptr<SwsContext, decltype(&sws_freeContext)> converter{
      sws_getContext(picture.width, picture.height, static_cast<AVPixelFormat>(picture.format), picture.width,
                     picture.height, AV_PIX_FMT_GBRAP,
                     SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP, nullptr,
                     nullptr, nullptr),
      sws_freeContext};
  if (converter && picture.color_range == AVCOL_RANGE_JPEG) {
    constexpr int unity = 1 << 16;
    const int* matrix = sws_getCoefficients(SWS_CS_ITU601);
    sws_setColorspaceDetails(converter.get(), matrix, 1, matrix, 1, 0, unity, unity);
  }
  auto pixels = blank_sprite(picture.width, picture.height);
  if (!converter || sws_scale(converter.get(), picture.data, picture.linesize, 0, picture.height,
                              pixels->data, pixels->linesize) < 0) {
    return fail(errc::codec_failed, "libswscale cannot convert a picture to draw");
  }
  return pixels;
}

/// zimg weights the colours by their alpha, so that those of transparent pixels do not bleed into the edges.
Result<std::shared_ptr<AVFrame>> resized_sprite(std::shared_ptr<AVFrame> pixels, int width, int height) {
  if (pixels->width == width && pixels->height == height) {
    return pixels;
  }
  auto resized = blank_sprite(width, height);
  return convert_with_zimg(*pixels, rgb_format_of(*pixels, ZIMG_ALPHA_STRAIGHT), *resized,
                           rgb_format_of(*resized, ZIMG_ALPHA_STRAIGHT))
      .map([&] { return resized; });
}

/// The first two columns of a display matrix take the point (x, y) to (ax + cy, bx + dy).
struct DisplayMatrix {
  std::int32_t a = 1;
  std::int32_t b = 0;
  std::int32_t c = 0;
  std::int32_t d = 1;

  static DisplayMatrix of(const AVFrame& picture) {
    const AVFrameSideData* stated = av_frame_get_side_data(&picture, AV_FRAME_DATA_DISPLAYMATRIX);
    std::array<std::int32_t, 9> matrix{};
    if (stated == nullptr || stated->size < sizeof(matrix)) {
      return {};
    }
    std::memcpy(matrix.data(), stated->data, sizeof(matrix));
    return {matrix[0], matrix[1], matrix[3], matrix[4]};
  }

  [[nodiscard]] bool is_sideways() const { return std::abs(std::int64_t{b}) > std::abs(std::int64_t{a}); }
};

Result<std::shared_ptr<AVFrame>> upright_sprite(std::shared_ptr<AVFrame> pixels, const DisplayMatrix& turn) {
  std::vector<FilterGraph::AvFilterSpec> filters;
  if (turn.is_sideways()) {
    filters.push_back({"transpose", "cclock_flip"});
  }
  if ((turn.is_sideways() ? turn.c : turn.a) < 0) {
    filters.push_back({"hflip", ""});
  }
  if ((turn.is_sideways() ? turn.b : turn.d) < 0) {
    filters.push_back({"vflip", ""});
  }
  if (filters.empty()) {
    return pixels;
  }
  return FilterGraph::create({AV_PIX_FMT_GBRAP, pixels->width, pixels->height}, filters)
      .and_then([&](FilterGraph graph) {
        return graph.send(allocated(av_frame_clone(pixels.get()))).and_then([&] { return graph.receive(); });
      })
      .and_then([](const AvPtr<AVFrame>& turned) -> Result<std::shared_ptr<AVFrame>> {
        if (!turned) {
          return fail(errc::codec_failed, "the filters gave no picture");
        }
        return padded_sprite(*turned, 0, 0, turned->width, turned->height);
      });
}

/// Sets the primaries and transfers only if the video's are too far from BT.709's to be treated as the same.
void describe_light(const GstVideoColorimetry& colour, zimg_image_format& sprite, zimg_image_format& video) {
  const bool hdr =
      colour.transfer == GST_VIDEO_TRANSFER_SMPTE2084 || colour.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
  const bool p3 = colour.primaries == GST_VIDEO_COLOR_PRIMARIES_SMPTEEG432 ||
                  colour.primaries == GST_VIDEO_COLOR_PRIMARIES_SMPTERP431;
  if (!hdr && !p3 && colour.primaries != GST_VIDEO_COLOR_PRIMARIES_BT2020) {
    return;
  }
  sprite.color_primaries = ZIMG_PRIMARIES_BT709;
  sprite.transfer_characteristics = ZIMG_TRANSFER_BT709;
  video.color_primaries = p3                                                    ? ZIMG_PRIMARIES_ST432_1
                          : colour.primaries == GST_VIDEO_COLOR_PRIMARIES_BT709 ? ZIMG_PRIMARIES_BT709
                                                                                : ZIMG_PRIMARIES_BT2020;
  video.transfer_characteristics = !hdr                                              ? ZIMG_TRANSFER_BT709
                                   : colour.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ? ZIMG_TRANSFER_ST2084
                                                                                     : ZIMG_TRANSFER_ARIB_B67;
}

zimg_image_format yuv_format_of(const GstVideoInfo& frames, const AVFrame& pixels) {
  constexpr int tallest_standard_definition = 576;
  zimg_image_format format = rgb_format_of(pixels, ZIMG_ALPHA_NONE);
  format.color_family = ZIMG_COLOR_YUV;
  format.subsample_w = format.subsample_h = 1;
  // The overlay filter averages the alpha of four pixels for their chroma.
  format.chroma_location = ZIMG_CHROMA_CENTER;
  format.depth = frames.finfo->depth[0];
  format.pixel_type = format.depth > 8 ? ZIMG_PIXEL_WORD : ZIMG_PIXEL_BYTE;
  format.pixel_range =
      frames.colorimetry.range == GST_VIDEO_COLOR_RANGE_0_255 ? ZIMG_RANGE_FULL : ZIMG_RANGE_LIMITED;
  GstVideoColorMatrix matrix = frames.colorimetry.matrix;
  if (matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN || matrix == GST_VIDEO_COLOR_MATRIX_RGB) {
    matrix = frames.height > tallest_standard_definition ? GST_VIDEO_COLOR_MATRIX_BT709
                                                         : GST_VIDEO_COLOR_MATRIX_BT601;
  }
  format.matrix_coefficients = static_cast<zimg_matrix_coefficients_e>(gst_video_color_matrix_to_iso(matrix));
  return format;
}

template <class Sample>
void scale_alpha(const AVFrame& from, double gain, AVFrame& to) {
  std::array<Sample, 256> scaled{};
  for (std::size_t alpha = 0; alpha < scaled.size(); ++alpha) {
    scaled[alpha] = static_cast<Sample>(std::lround(static_cast<double>(alpha) * gain));
  }
  for (std::ptrdiff_t row = 0; row < from.height; ++row) {
    const std::uint8_t* first = from.data[sprite_alpha_plane] + row * from.linesize[sprite_alpha_plane];
    std::transform(
        first, first + from.width,
        reinterpret_cast<Sample*>(to.data[sprite_alpha_plane] + row * to.linesize[sprite_alpha_plane]),
        [&](std::uint8_t alpha) { return scaled[alpha]; });
  }
}

}  // namespace

std::shared_ptr<AVFrame> blank_sprite(int width, int height) {
  AvPtr<AVFrame> pixels = aligned_picture(AV_PIX_FMT_GBRAP, width, height);
  for (int plane = 0; plane < sprite_planes; ++plane) {
    std::fill_n(pixels->data[plane], std::ptrdiff_t{pixels->linesize[plane]} * height, 0);
  }
  return pixels;
}

bool is_stored_sideways(const AVFrame& picture) { return DisplayMatrix::of(picture).is_sideways(); }

Result<std::shared_ptr<AVFrame>> scaled_sprite(const AVFrame& picture, int width, int height) {
  const DisplayMatrix turn = DisplayMatrix::of(picture);
  if (turn.is_sideways()) {
    std::swap(width, height);
  }
  return as_planar_rgba(picture)
      .and_then(
          [&](std::shared_ptr<AVFrame> pixels) { return resized_sprite(std::move(pixels), width, height); })
      .and_then([&](std::shared_ptr<AVFrame> pixels) { return upright_sprite(std::move(pixels), turn); });
}

Result<AvPtr<AVFrame>> in_colours_of(const GstVideoInfo& frames, const Sprite& sprite) {
  std::shared_ptr<const AVFrame> pixels = sprite.pixels;
  const int width = GST_ROUND_UP_2(sprite.x % 2 + pixels->width);
  const int height = GST_ROUND_UP_2(sprite.y % 2 + pixels->height);
  if (width != pixels->width || height != pixels->height) {
    pixels = padded_sprite(*pixels, sprite.x % 2, sprite.y % 2, width, height);
  }
  zimg_image_format rgb = rgb_format_of(*pixels, ZIMG_ALPHA_NONE);
  zimg_image_format yuv = yuv_format_of(frames, *pixels);
  describe_light(frames.colorimetry, rgb, yuv);
  const bool deep = yuv.depth > 8;
  AvPtr<AVFrame> converted =
      aligned_picture(deep ? AV_PIX_FMT_YUVA420P10 : AV_PIX_FMT_YUVA420P, width, height);
  if (deep) {
    scale_alpha<std::uint16_t>(*pixels, sprite.opacity * 1023 / 255, *converted);
  } else {
    scale_alpha<std::uint8_t>(*pixels, sprite.opacity, *converted);
  }
  return convert_with_zimg(*pixels, rgb, *converted, yuv).map([&] { return std::move(converted); });
}

}  // namespace tidepool::codecs
