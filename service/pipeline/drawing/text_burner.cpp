#include <fmt/format.h>

#include "service/pipeline/drawing/ass_renderer.h"
#include "service/pipeline/drawing/subtitle_burner.h"
#include "service/pipeline/input/containers/matroska_elements.h"

namespace tidepool::pipeline {
namespace {

class TextBurner final : public SubtitleBurner {
 public:
  TextBurner(CueReader reader, std::string name, bool allow_damaged, std::unique_ptr<AssFonts> fonts)
      : SubtitleBurner(std::move(reader), std::move(name), allow_damaged), fonts_(std::move(fonts)) {}

  std::size_t add_view(const SourceGeometry& geometry) override {
    renderers_.emplace_back(*fonts_, std::string{cues().header()}, cues().kind() == CueKind::styled,
                            geometry);
    return renderers_.size() - 1;
  }

 private:
  Result<> take(DecodedCue cue, Time now) override {
    // Cues that have ended are kept for a while, because a branch that holds a frame back draws it after the
    // other branches have moved on. If frames are far apart, that can be many cues later.
    constexpr Time grace = std::chrono::milliseconds{250};
    constexpr Bytes history = kib(64);
    for (AssRenderer& renderer : renderers_) {
      renderer.forget_ended_before(now - grace, history);
      for (const AVSubtitleRect* line : cue.parts()) {
        if (line->ass != nullptr) {
          renderer.add(line->ass, cue.shown);
        }
      }
    }
    if (const Bytes most = most_event_bytes(cues().kind()); renderers_.front().event_bytes() > most) {
      return fail(errc::input_unsupported,
                  fmt::format("the subtitles at {:.1f} s have more than {} of text on the screen at once",
                              in_seconds(now), to_string(most)));
    }
    return {};
  }

  Result<std::vector<codecs::Sprite>> draw(std::size_t view, Time time) override {
    const std::vector<codecs::Sprite>& sprites = renderers_.at(view).render(time);
    if (fonts_->lacked_a_font()) {
      return fail(no_font_error());
    }
    return sprites;
  }

  [[nodiscard]] std::vector<Warning> warnings() const override {
    if (const std::optional<std::uint32_t> character = fonts_->missing_character()) {
      return {{warning::subtitles_dropped,
               fmt::format("some characters of the burned-in subtitles are drawn as boxes, since no font has "
                           "them. The first is U+{:04X}",
                           *character)}};
    }
    return {};
  }

  const std::unique_ptr<AssFonts> fonts_;
  std::vector<AssRenderer> renderers_;
};

void add_attached_font(AssFonts& fonts, const ByteReader& input, const Attachment& attachment) {
  constexpr std::uint64_t file_data_id = 0x465c;
  const auto file = matroska::element_at(input, matroska::Element::whole(input), attachment.offset);
  matroska::for_each_element(input, file.value_or(matroska::Element{}), [&](const matroska::Element& field) {
    if (field.id == file_data_id && field.end <= attachment.offset + attachment.size &&
        std::in_range<int>(field.end - field.body)) {
      fonts.add(attachment.name, input.at(field.body, field.end - field.body));
    }
  });
}

}  // namespace

Result<std::unique_ptr<SubtitleBurner>> make_text_burner(CueReader cues, std::string name, bool allow_damaged,
                                                         const ByteReader& input,
                                                         std::span<const Attachment> attachments) {
  return AssFonts::create().map([&](std::unique_ptr<AssFonts> fonts) -> std::unique_ptr<SubtitleBurner> {
    for (const Attachment& attachment : attachments) {
      if (attachment.is_font && cues.kind() == CueKind::styled) {
        add_attached_font(*fonts, input, attachment);
      }
    }
    return std::make_unique<TextBurner>(std::move(cues), std::move(name), allow_damaged, std::move(fonts));
  });
}

}  // namespace tidepool::pipeline
