#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gst-plugin/support/sprites.h"
#include "service/pipeline/drawing/ass_canvas.h"
#include "service/pipeline/drawing/placement.h"
#include "service/pipeline/libav/times.h"

struct ass_library;
struct ass_renderer;
struct ass_track;

// libass is loaded when the first `AssFonts` is created. One thread at a time may use an `AssFonts` and its
// renderers.
namespace tidepool::pipeline {

/// The limit of each renderer's caches of bitmaps.
inline constexpr Bytes ass_cache_bytes = mib(4);

struct AssDeleter {
  void operator()(ass_library* library) const;
  void operator()(ass_renderer* renderer) const;
  void operator()(ass_track* track) const;
};

/// The fonts that several renderers share, besides those that are installed.
class AssFonts {
 public:
  /// Fails with `engine_unavailable` if libass cannot be loaded.
  [[nodiscard]] static Result<std::unique_ptr<AssFonts>> create();

  /// Call it before the first renderer is made.
  void add(const std::string& name, std::string_view data);

  /// Whether some text was left out, because there was no font for it at all.
  [[nodiscard]] bool lacked_a_font() const { return lacked_a_font_; }
  /// The first character that no font had.
  [[nodiscard]] std::optional<std::uint32_t> missing_character() const { return missing_character_; }

 private:
  friend class AssRenderer;

  static void note_message(int level, const char* format, va_list values, void* self) noexcept;

  std::unique_ptr<ass_library, AssDeleter> library_;
  bool lacked_a_font_ = false;
  std::optional<std::uint32_t> missing_character_;
};

/// Lays out and rasterises text subtitles for one size of picture.
class AssRenderer {
 public:
  /// `fonts` must outlive the renderer. If the text `is_styled`, what its author has positioned stays at its
  /// place in the source. All other text is laid out within the output.
  AssRenderer(AssFonts& fonts, std::string header, bool is_styled, const SourceGeometry& geometry);

  /// Takes an event in the form that libavcodec gives it.
  void add(std::string event, Span shown);
  /// Forgets events that ended before `time`, the oldest first, until the rest take no more than `kept`.
  void forget_ended_before(Time time, Bytes kept);
  /// The memory of the events that are not forgotten.
  [[nodiscard]] Bytes event_bytes() const { return event_bytes_; }

  /// The same sprites are returned until an event starts or ends, unless one is animated.
  [[nodiscard]] const std::vector<codecs::Sprite>& render(Time time);

 private:
  /// The start and the duration of each event, in milliseconds.
  using EventTimes = std::vector<std::pair<long long, long long>>;

  std::unique_ptr<ass_track, AssDeleter> track_;
  std::unique_ptr<ass_renderer, AssDeleter> renderer_;
  AssCanvas canvas_;
  Bytes event_bytes_;
  /// The events that `sprites_` show.
  EventTimes shown_;
  std::vector<codecs::Sprite> sprites_;
};

/// The error for text that cannot be drawn for lack of any font.
[[nodiscard]] Error no_font_error();
/// Draws a letter, to see whether a font is installed.
[[nodiscard]] Result<> check_installed_fonts();

}  // namespace tidepool::pipeline
