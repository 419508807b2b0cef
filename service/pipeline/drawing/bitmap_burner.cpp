#include <algorithm>
#include <cstring>
#include <deque>

#include "service/pipeline/drawing/subtitle_burner.h"

namespace tidepool::pipeline {
namespace {

/// The part of a bitmap that is not transparent, in the canvas. Encoders often pad a line of text to the
/// whole width or canvas, and only the text has to stay inside the picture.
std::optional<PixelBox> visible_part_of(const AVSubtitleRect& bitmap) {
  if (bitmap.type != SUBTITLE_BITMAP || bitmap.data[0] == nullptr || bitmap.data[1] == nullptr) {
    return std::nullopt;
  }
  const std::span palette{reinterpret_cast<const std::uint32_t*>(bitmap.data[1]),
                          static_cast<std::size_t>(bitmap.nb_colors)};
  int left = bitmap.w;
  int top = bitmap.h;
  int right = 0;
  int bottom = 0;
  for (int row = 0; row < bitmap.h; ++row) {
    for (int column = 0; column < bitmap.w; ++column) {
      const std::uint8_t index = bitmap.data[0][std::ptrdiff_t{row} * bitmap.linesize[0] + column];
      if (index < palette.size() && palette[index] >> 24U != 0) {
        left = std::min(left, column);
        top = std::min(top, row);
        right = std::max(right, column + 1);
        bottom = row + 1;
      }
    }
  }
  return right == 0 ? std::nullopt
                    : std::optional{PixelBox{bitmap.x + left, bitmap.y + top, right - left, bottom - top}};
}

Result<codecs::Sprite> sprite_of_bitmap(const AVSubtitleRect& bitmap, const PixelBox& part,
                                        const PixelBox& box) {
  std::array<std::uint8_t, AVPALETTE_SIZE> palette{};
  std::memcpy(palette.data(), bitmap.data[1],
              std::min(sizeof(std::uint32_t) * bitmap.nb_colors, palette.size()));
  const auto picture = allocated(av_frame_alloc());
  picture->format = AV_PIX_FMT_PAL8;
  picture->width = part.width;
  picture->height = part.height;
  picture->data[0] =
      bitmap.data[0] + std::ptrdiff_t{part.top - bitmap.y} * bitmap.linesize[0] + part.left - bitmap.x;
  picture->linesize[0] = bitmap.linesize[0];
  picture->data[1] = palette.data();
  return codecs::scaled_sprite(*picture, box.width, box.height).map([&](std::shared_ptr<AVFrame> pixels) {
    return codecs::Sprite{std::move(pixels), box.left, box.top};
  });
}

Result<std::vector<codecs::Sprite>> sprites_of_page(const DecodedCue& page, const SourceGeometry& geometry) {
  PixelSize canvas = page.canvas.area() > 0 ? page.canvas : geometry.stored;
  std::vector<const AVSubtitleRect*> bitmaps;
  std::vector<PixelBox> parts;
  for (const AVSubtitleRect* bitmap : page.parts()) {
    if (const std::optional<PixelBox> part = visible_part_of(*bitmap)) {
      bitmaps.push_back(bitmap);
      parts.push_back(*part);
      canvas = {std::max(canvas.width, part->left + part->width),
                std::max(canvas.height, part->top + part->height)};
    }
  }
  std::vector<codecs::Sprite> sprites;
  for (const PixelBox& box : place_bitmaps(parts, canvas, geometry)) {
    Result<codecs::Sprite> sprite = sprite_of_bitmap(*bitmaps[sprites.size()], parts[sprites.size()], box);
    if (!sprite) {
      return fail(std::move(sprite.error()));
    }
    sprites.push_back(std::move(*sprite));
  }
  return sprites;
}

class BitmapBurner final : public SubtitleBurner {
 public:
  BitmapBurner(CueReader reader, std::string name, bool allow_damaged)
      : SubtitleBurner(std::move(reader), std::move(name), allow_damaged) {}

  std::size_t add_view(const SourceGeometry& geometry) override {
    views_.push_back({geometry});
    return views_.size() - 1;
  }

 private:
  struct BitmapView {
    SourceGeometry geometry;
    /// The page that `sprites` were made from.
    std::weak_ptr<AVSubtitle> page;
    std::vector<codecs::Sprite> sprites;
  };

  Result<> take(DecodedCue cue, Time /*now*/) override {
    // A page replaces those before it in the stream, whatever their timestamps say.
    while (!pages_.empty() && pages_.back().shown.start >= cue.shown.start) {
      pages_.pop_back();
    }
    pages_.push_back(std::move(cue));
    // Two pages are to come, and one is current. A rendition with a lower frame rate may still be at the one
    // before.
    constexpr std::size_t most_pages = 4;
    if (pages_.size() > most_pages) {
      pages_.pop_front();
    }
    return {};
  }

  Result<std::vector<codecs::Sprite>> draw(std::size_t index, Time time) override {
    BitmapView& view = views_.at(index);
    const auto next =
        std::ranges::find_if(pages_, [&](const DecodedCue& page) { return page.shown.start > time; });
    const DecodedCue* page = next == pages_.begin() || next[-1].shown.end <= time ? nullptr : &next[-1];
    if (page != nullptr && view.page.lock() == page->content) {
      return view.sprites;
    }
    view = {view.geometry};
    if (page == nullptr) {
      return view.sprites;
    }
    view.page = page->content;
    return sprites_of_page(*page, view.geometry).map([&](std::vector<codecs::Sprite> made) {
      return view.sprites = std::move(made);
    });
  }

  /// In the order of their start times.
  std::deque<DecodedCue> pages_;
  std::vector<BitmapView> views_;
};

}  // namespace

std::unique_ptr<SubtitleBurner> make_bitmap_burner(CueReader cues, std::string name, bool allow_damaged) {
  return std::make_unique<BitmapBurner>(std::move(cues), std::move(name), allow_damaged);
}

}  // namespace tidepool::pipeline
