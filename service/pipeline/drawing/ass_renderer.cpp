#include "service/pipeline/drawing/ass_renderer.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>
#include <utility>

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

/// Whether an event has an override tag that starts with one of `names`.
bool has_override_tag(const ASS_Event& event, std::initializer_list<std::string_view> names) {
  for (const char* tag = event.Text; tag != nullptr && (tag = std::strchr(tag, '\\')) != nullptr;) {
    tag += 1 + std::strspn(tag + 1, " \t");
    if (std::ranges::any_of(names,
                            [&](std::string_view name) { return std::string_view{tag}.starts_with(name); })) {
      return true;
    }
  }
  return false;
}

bool is_animated_event(const ASS_Event* event) {
  return (event->Effect != nullptr && *event->Effect != '\0') ||
         has_override_tag(*event, {"t", "move", "fad", "k", "K"});
}

/// libass moves an event clear of the others in its layer, unless the event states its position.
bool may_collide(const ASS_Event* event) { return !has_override_tag(*event, {"pos", "move"}); }

/// The events that are shown at a time, the lowest first.
std::vector<ASS_Event*> ass_events_at(const ASS_Track& track, long long time) {
  std::vector<ASS_Event*> events;
  for (ASS_Event& event : std::span{track.events, static_cast<std::size_t>(track.n_events)}) {
    if (event.Start <= time && time < event.Start + event.Duration) {
      events.push_back(&event);
    }
  }
  std::ranges::stable_sort(events, {},
                           [](const ASS_Event* event) { return std::pair{event->Layer, event->ReadOrder}; });
  return events;
}

/// Renders only these events of a track. The images are valid until the next call.
const ASS_Image* render_ass_events(ASS_Renderer& renderer, ASS_Track& track,
                                   std::span<ASS_Event* const> events, long long time,
                                   int* change = nullptr) {
  std::vector<ASS_Event> copies(events.size());
  std::ranges::transform(events, copies.begin(), [](const ASS_Event* event) { return *event; });
  ASS_Event* const all = std::exchange(track.events, copies.data());
  const int count = std::exchange(track.n_events, static_cast<int>(copies.size()));
  const ASS_Image* images = libass()->render_frame(&renderer, &track, time, change);
  track.events = all;
  track.n_events = count;
  // libass stores in each event the place that it has found for it.
  for (std::size_t index = 0; index < events.size(); ++index) {
    *events[index] = copies[index];
  }
  return images;
}

/// Has libass find places for the events that may collide, which they keep when they are rendered alone.
void resolve_collisions(ASS_Renderer& renderer, ASS_Track& track, std::vector<ASS_Event*> events,
                        long long time) {
  std::erase_if(events, std::not_fn(may_collide));
  for (auto first = events.begin(); first != events.end();) {
    const auto last = std::ranges::upper_bound(events, (*first)->Layer, {}, &ASS_Event::Layer);
    if (last - first > 1) {
      render_ass_events(renderer, track, {first, last}, time);
    }
    first = last;
  }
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
      renderer_(owned_ass(libass()->renderer_init(fonts.library_.get()))),
      canvas_(geometry.output) {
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
  const long long now = ass_time(time);
  const std::vector<ASS_Event*> events = ass_events_at(*track_, now);
  EventTimes times(events.size());
  std::ranges::transform(events, times.begin(),
                         [](const ASS_Event* event) { return std::pair{event->Start, event->Duration}; });
  const bool has_same_events = std::exchange(shown_, times) == times;
  if (has_same_events && std::ranges::none_of(events, is_animated_event)) {
    return sprites_;
  }
  resolve_collisions(*renderer_, *track_, events, now);
  // libass holds the bitmaps of all that it renders in one call, so it is given one event at a time.
  for (ASS_Event* const& event : events) {
    int change = 0;
    const ASS_Image* images = render_ass_events(*renderer_, *track_, {&event, 1}, now, &change);
    // libass compares with its previous call, which was the previous frame only if the event is alone.
    if (has_same_events && events.size() == 1 && change == 0) {
      return sprites_;
    }
    canvas_.paint(images);
  }
  sprites_.clear();
  sprites_ = canvas_.take_sprites();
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
