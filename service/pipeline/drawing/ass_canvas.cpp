#include "service/pipeline/drawing/ass_canvas.h"

#include <algorithm>
#include <array>

#include <ass/ass.h>

namespace tidepool::pipeline {
namespace {

/// Lays one colour over the pixels, through libass's mask.
void paint_ass_image(const ASS_Image& image, AVFrame& pixels) {
  constexpr unsigned full = 255;
  // These are in the order of the planes: green, blue and red.
  const std::array colour{image.color >> 16U & full, image.color >> 8U & full, image.color >> 24U};
  const unsigned opacity = full - (image.color & full);
  for (std::ptrdiff_t row = 0; row < image.h; ++row) {
    const std::ptrdiff_t first = (image.dst_y + row) * pixels.linesize[0] + image.dst_x;
    for (std::ptrdiff_t column = 0; column < image.w; ++column) {
      std::uint8_t& alpha = pixels.data[3][first + column];
      const unsigned over = image.bitmap[row * image.stride + column] * opacity;
      const unsigned under = alpha * (full * full - over) / full;
      // A pixel that stays transparent takes the colour too, since it shares its chroma with its neighbours.
      for (std::size_t plane = 0; plane < colour.size() && (over > 0 || under == 0); ++plane) {
        std::uint8_t& sample = pixels.data[plane][first + column];
        sample = static_cast<std::uint8_t>(
            under == 0 ? colour[plane]
                       : (colour[plane] * over + sample * under + (over + under) / 2) / (over + under));
      }
      alpha = static_cast<std::uint8_t>((over + under + full / 2) / full);
    }
  }
}

}  // namespace

AssCanvas::AssCanvas(PixelSize size)
    : pixels_(codecs::blank_sprite(GST_ROUND_UP_2(size.width), GST_ROUND_UP_2(size.height))) {}

void AssCanvas::paint(const ASS_Image* images) {
  for (const ASS_Image* image = images; image != nullptr; image = image->next) {
    if (image->w > 0 && image->h > 0) {
      paint_ass_image(*image, *pixels_);
      painted_.push_back({GST_ROUND_DOWN_2(image->dst_x), GST_ROUND_DOWN_2(image->dst_y),
                          GST_ROUND_UP_2(image->dst_x + image->w), GST_ROUND_UP_2(image->dst_y + image->h)});
    }
  }
}

std::vector<codecs::Sprite> AssCanvas::take_sprites() {
  std::ranges::sort(painted_, {}, &Extent::top);
  // A sprite has up to this many rows of padding, so bands that are closer are joined.
  constexpr int least_gap = 32;
  std::vector<Extent> bands;
  for (const Extent& extent : painted_) {
    Extent& band = bands.empty() || bands.back().bottom + least_gap <= extent.top ? bands.emplace_back(extent)
                                                                                  : bands.back();
    band = {std::min(band.left, extent.left), band.top, std::max(band.right, extent.right),
            std::max(band.bottom, extent.bottom)};
  }
  painted_.clear();
  constexpr int planes = 4;
  std::vector<codecs::Sprite> sprites;
  for (const Extent& band : bands) {
    const auto taken = codecs::blank_sprite(band.right - band.left, band.bottom - band.top);
    for (int plane = 0; plane < planes; ++plane) {
      for (std::ptrdiff_t row = 0; row < taken->height; ++row) {
        std::uint8_t* const from =
            pixels_->data[plane] + (band.top + row) * pixels_->linesize[plane] + band.left;
        std::swap_ranges(from, from + taken->width, taken->data[plane] + row * taken->linesize[plane]);
      }
    }
    sprites.push_back({taken, band.left, band.top});
  }
  return sprites;
}

}  // namespace tidepool::pipeline
