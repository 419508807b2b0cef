#include "service/pipeline/drawing/ass_renderer.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <ass/ass.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <tidepool/pipeline/errors.h>

namespace tidepool::pipeline {
namespace {

struct LibassApi {
  decltype(&ass_library_init) library_init;
  decltype(&ass_library_done) library_done;
  decltype(&ass_set_message_cb) set_message_cb;
  decltype(&ass_set_extract_fonts) set_extract_fonts;
  decltype(&ass_add_font) add_font;
  decltype(&ass_renderer_init) renderer_init;
  decltype(&ass_renderer_done) renderer_done;
  decltype(&ass_set_frame_size) set_frame_size;
  decltype(&ass_set_storage_size) set_storage_size;
  decltype(&ass_set_pixel_aspect) set_pixel_aspect;
  decltype(&ass_set_margins) set_margins;
  decltype(&ass_set_use_margins) set_use_margins;
  decltype(&ass_set_cache_limits) set_cache_limits;
  decltype(&ass_set_fonts) set_fonts;
  decltype(&ass_render_frame) render_frame;
  decltype(&ass_new_track) new_track;
  decltype(&ass_free_track) free_track;
  decltype(&ass_track_set_feature) track_set_feature;
  decltype(&ass_set_check_readorder) set_check_readorder;
  decltype(&ass_process_codec_private) process_codec_private;
  decltype(&ass_process_chunk) process_chunk;
  decltype(&ass_free_event) free_event;
};

Result<LibassApi> load_libass() {
  constexpr const char* soname = "libass.so.9";
  // The library is never closed, because some of its dependencies cannot be unloaded.
  void* library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
  bool complete = library != nullptr;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(complete ? dlsym(library, name) : nullptr);
    complete = function != nullptr;
  };
  LibassApi all{};
  find(all.library_init, "ass_library_init");
  find(all.library_done, "ass_library_done");
  find(all.set_message_cb, "ass_set_message_cb");
  find(all.set_extract_fonts, "ass_set_extract_fonts");
  find(all.add_font, "ass_add_font");
  find(all.renderer_init, "ass_renderer_init");
  find(all.renderer_done, "ass_renderer_done");
  find(all.set_frame_size, "ass_set_frame_size");
  find(all.set_storage_size, "ass_set_storage_size");
  find(all.set_pixel_aspect, "ass_set_pixel_aspect");
  find(all.set_margins, "ass_set_margins");
  find(all.set_use_margins, "ass_set_use_margins");
  find(all.set_cache_limits, "ass_set_cache_limits");
  find(all.set_fonts, "ass_set_fonts");
  find(all.render_frame, "ass_render_frame");
  find(all.new_track, "ass_new_track");
  find(all.free_track, "ass_free_track");
  find(all.track_set_feature, "ass_track_set_feature");
  find(all.set_check_readorder, "ass_set_check_readorder");
  find(all.process_codec_private, "ass_process_codec_private");
  find(all.process_chunk, "ass_process_chunk");
  find(all.free_event, "ass_free_event");
  if (complete) {
    return all;
  }
  const char* why = dlerror();
  return fail(
      errc::engine_unavailable,
      fmt::format("libass, which draws text subtitles, cannot be loaded: {}", why != nullptr ? why : soname));
}

const Result<LibassApi>& libass() {
  static const Result<LibassApi> loaded = load_libass();
  return loaded;
}

template <class Handle>
std::unique_ptr<Handle, AssDeleter> owned_ass(Handle* handle) {
  return std::unique_ptr<Handle, AssDeleter>{handle != nullptr ? handle : throw std::bad_alloc{}};
}

long long ass_time(Time time) { return std::chrono::round<std::chrono::milliseconds>(time).count(); }

Bytes ass_event_bytes(const ASS_Event& event) {
  constexpr Bytes besides_text{256};
  return besides_text + Bytes{event.Text == nullptr ? 0 : std::strlen(event.Text)};
}

/// libavcodec gives MP4's font sizes as if the picture had 288 rows, as FFmpeg writes them. Other programs
/// write them in the video's pixels, which would make the letters several times too large.
void correct_font_scale(ASS_Track& track, PixelSize video) {
  constexpr int largest_share_of_height = 10;
  if (track.n_styles > 0 &&
      track.styles[track.n_styles - 1].FontSize * largest_share_of_height > track.PlayResY) {
    track.PlayResX = video.width;
    track.PlayResY = video.height;
  }
}

/// Lays one colour over a sprite's pixels, through libass's mask.
void paint_ass_image(const ASS_Image& image, AVFrame& pixels, int left, int top) {
  constexpr unsigned full = 255;
  // These are in the order of the sprite's planes: green, blue and red.
  const std::array colour{image.color >> 16U & full, image.color >> 8U & full, image.color >> 24U};
  const unsigned opacity = full - (image.color & full);
  for (std::ptrdiff_t row = 0; row < image.h; ++row) {
    const std::ptrdiff_t first = (image.dst_y - top + row) * pixels.linesize[0] + image.dst_x - left;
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

/// Flattens libass's images into one sprite for each band of rows that has any, so that the empty rows
/// between a sign at the top and speech at the bottom cost nothing.
std::vector<codecs::Sprite> flatten_ass_images(const ASS_Image* images) {
  struct TextBand {
    int left;
    int top;
    int right;
    int bottom;
  };
  std::vector<TextBand> extents;
  for (const ASS_Image* image = images; image != nullptr; image = image->next) {
    if (image->w > 0 && image->h > 0) {
      extents.push_back({GST_ROUND_DOWN_2(image->dst_x), GST_ROUND_DOWN_2(image->dst_y),
                         GST_ROUND_UP_2(image->dst_x + image->w), GST_ROUND_UP_2(image->dst_y + image->h)});
    }
  }
  std::ranges::sort(extents, {}, &TextBand::top);
  // A sprite has up to this many rows of padding, so bands that are closer are joined.
  constexpr int least_gap = 32;
  std::vector<TextBand> bands;
  for (const TextBand& extent : extents) {
    TextBand& band = bands.empty() || bands.back().bottom + least_gap <= extent.top
                         ? bands.emplace_back(extent)
                         : bands.back();
    band = {std::min(band.left, extent.left), band.top, std::max(band.right, extent.right),
            std::max(band.bottom, extent.bottom)};
  }
  std::vector<codecs::Sprite> sprites;
  for (const TextBand& band : bands) {
    const auto pixels = codecs::blank_sprite(band.right - band.left, band.bottom - band.top);
    for (const ASS_Image* image = images; image != nullptr; image = image->next) {
      if (image->dst_y >= band.top && image->dst_y < band.bottom) {
        paint_ass_image(*image, *pixels, band.left, band.top);
      }
    }
    sprites.push_back({pixels, band.left, band.top});
  }
  return sprites;
}

}  // namespace

void AssDeleter::operator()(ass_library* library) const { libass()->library_done(library); }
void AssDeleter::operator()(ass_renderer* renderer) const { libass()->renderer_done(renderer); }
void AssDeleter::operator()(ass_track* track) const { libass()->free_track(track); }

Result<std::unique_ptr<AssFonts>> AssFonts::create() {
  return libass().map([](const LibassApi& api) {
    auto self = std::make_unique<AssFonts>();
    self->library_ = owned_ass(api.library_init());
    api.set_message_cb(self->library_.get(), note_message, self.get());
    api.set_extract_fonts(self->library_.get(), 1);
    return self;
  });
}

void AssFonts::add(const std::string& name, std::string_view data) {
  libass()->add_font(library_.get(), name.c_str(), data.data(), static_cast<int>(data.size()));
}

/// libass 0.17 reports a missing font only in its log. It asks for character zero when it opens a font.
void AssFonts::note_message(int /*level*/, const char* format, va_list values, void* self) noexcept {
  if (!std::string_view{format}.starts_with("fontselect: failed to find any fallback with glyph 0x%X")) {
    return;
  }
  auto& fonts = *static_cast<AssFonts*>(self);
  if (const unsigned character = va_arg(values, unsigned); character == 0) {
    fonts.lacked_a_font_ = true;
  } else if (!fonts.missing_character_) {
    fonts.missing_character_ = character;
  }
}

AssRenderer::AssRenderer(AssFonts& fonts, std::string header, bool is_styled, const SourceGeometry& geometry)
    : track_(owned_ass(libass()->new_track(fonts.library_.get()))),
      renderer_(owned_ass(libass()->renderer_init(fonts.library_.get()))) {
  const LibassApi& api = *libass();
  const auto& [output, stored, displayed, whole] = geometry;
  api.process_codec_private(track_.get(), header.data(), static_cast<int>(header.size()));
  // The other renderers have the same header, and would add its fonts again.
  api.set_extract_fonts(fonts.library_.get(), 0);
  // No event is read twice by mistake, and an edit list may repeat one on purpose.
  api.set_check_readorder(track_.get(), 0);

  ASS_Renderer* const renderer = renderer_.get();
  api.set_frame_size(renderer, output.width, output.height);
  api.set_storage_size(renderer, displayed.width, displayed.height);
  api.set_pixel_aspect(renderer, 1);
  if (is_styled) {
    api.set_margins(renderer, whole.top, output.height - whole.top - whole.height, whole.left,
                    output.width - whole.left - whole.width);
    api.set_use_margins(renderer, 1);
  } else {
    correct_font_scale(*track_, displayed);
    // Chinese, Japanese and Thai have no spaces to break lines at.
    api.track_set_feature(track_.get(), ASS_FEATURE_WRAP_UNICODE, 1);
  }
  constexpr int cached_outlines = 1000;
  api.set_cache_limits(renderer, cached_outlines, static_cast<int>(ass_cache_bytes.count() / mib(1).count()));
  api.set_fonts(renderer, nullptr, nullptr, ASS_FONTPROVIDER_AUTODETECT, nullptr, 1);
}

void AssRenderer::add(std::string event, Span shown) {
  const int before = track_->n_events;
  libass()->process_chunk(track_.get(), event.data(), static_cast<int>(event.size()), ass_time(shown.start),
                          ass_time(shown.end) - ass_time(shown.start));
  event_bytes_ += track_->n_events > before ? ass_event_bytes(track_->events[before]) : Bytes{};
}

void AssRenderer::forget_ended_before(Time time, Bytes kept) {
  const long long limit = ass_time(time);
  int count = 0;
  for (int index = 0; index < track_->n_events; ++index) {
    if (const ASS_Event& event = track_->events[index];
        event.Start + event.Duration < limit && event_bytes_ > kept) {
      event_bytes_ = event_bytes_ - ass_event_bytes(event);
      libass()->free_event(track_.get(), index);
    } else {
      track_->events[count++] = event;
    }
  }
  track_->n_events = count;
}

const std::vector<codecs::Sprite>& AssRenderer::render(Time time) {
  int change = 0;
  const ASS_Image* images = libass()->render_frame(renderer_.get(), track_.get(), ass_time(time), &change);
  // libass compares with the last frame for which the track had any events, which need not be the last frame.
  if (change != 0 || sprites_.empty() || images == nullptr) {
    sprites_.clear();
    sprites_ = flatten_ass_images(images);
  }
  return sprites_;
}

Error no_font_error() {
  return fail(errc::engine_unavailable,
              "there is no font to draw the subtitles with. Install one, such as Debian's fonts-dejavu-core")
      .value();
}

Result<> check_installed_fonts() {
  return AssFonts::create().and_then([](const std::unique_ptr<AssFonts>& fonts) -> Result<> {
    constexpr PixelSize size{384, 288};
    AssRenderer renderer{*fonts,
                         "[Script Info]\nScriptType: v4.00+\n",
                         true,
                         {size, size, size, {0, 0, size.width, size.height}}};
    renderer.add("0,0,Default,,0,0,0,,x", {{}, std::chrono::seconds{1}});
    return renderer.render({}).empty() ? fail(no_font_error()) : Result<>{};
  });
}

}  // namespace tidepool::pipeline
