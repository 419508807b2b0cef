#include "service/pipeline/tracks/subtitle_converter.h"

#include <algorithm>
#include <cctype>
#include <utility>

namespace tidepool::pipeline {
namespace {

/// Returns whether drawing mode is on after a block of ASS override tags. `\p` with a scale turns it on, and
/// `\p0` turns it off.
bool is_drawing_after(std::string_view tags, bool drawing) {
  for (std::size_t at = tags.find("\\p"); at != std::string_view::npos; at = tags.find("\\p", at + 1)) {
    const std::string_view rest = tags.substr(at + 2);
    if (rest.empty() || std::isalpha(static_cast<unsigned char>(rest.front())) == 0) {
      const std::size_t digit = rest.find_first_not_of("0 ");
      drawing = digit != std::string_view::npos && std::isdigit(static_cast<unsigned char>(rest[digit])) != 0;
    }
  }
  return drawing;
}

/// libavcodec's WebVTT encoder does not escape markup characters.
std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const char* entity = letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : nullptr;
    escaped += entity == nullptr ? std::string{letter} : entity;
  }
  return escaped;
}

}  // namespace

std::optional<SubtitleConverter> SubtitleConverter::open(const AVCodecParameters& from, AVCodecID to) {
  SubtitleConverter converter{open_decoder(from),
                              allocated(avcodec_alloc_context3(avcodec_find_encoder(to)))};
  const AVCodecContext* decoder = converter.decoder_.get();
  AVCodecContext& encoder = *converter.encoder_;
  if (decoder == nullptr || decoder->subtitle_header == nullptr) {
    return std::nullopt;
  }
  encoder.time_base = {1, 1000};
  encoder.subtitle_header =
      static_cast<std::uint8_t*>(av_memdup(decoder->subtitle_header, decoder->subtitle_header_size + 1));
  encoder.subtitle_header_size = encoder.subtitle_header == nullptr ? 0 : decoder->subtitle_header_size;
  return avcodec_open2(&encoder, nullptr, nullptr) < 0 ? std::nullopt : std::optional{std::move(converter)};
}

bool SubtitleConverter::prepare(AVSubtitleRect& line) {
  // The text follows the event's read order, layer, style, name, three margins and effect.
  constexpr int fields = 8;
  std::string_view rest = line.ass == nullptr ? "" : line.ass;
  std::size_t text_start = 0;
  for (int field = 0; field < fields; ++field) {
    text_start = std::min(rest.find(',', text_start), rest.size() - 1) + 1;
  }
  std::string prepared{rest.substr(0, text_start)};
  rest.remove_prefix(text_start);
  bool drawing = false;
  bool has_text = false;
  while (!rest.empty()) {
    const std::size_t close = rest.starts_with('{') ? rest.find('}') : std::string_view::npos;
    const std::string_view part =
        rest.substr(0, close != std::string_view::npos ? close + 1 : rest.find('{', 1));
    rest.remove_prefix(part.size());
    if (close != std::string_view::npos) {
      drawing = is_drawing_after(part, drawing);
      prepared += part;
    } else if (drawing) {
      dropped_drawings_ = true;
    } else {
      has_text = true;
      prepared += encoder_->codec_id == AV_CODEC_ID_WEBVTT ? escape_markup(part) : std::string{part};
    }
  }
  av_free(std::exchange(line.ass, av_strdup(prepared.c_str())));
  return has_text;
}

std::optional<Packet> SubtitleConverter::convert(AVPacket& packet) {
  AVSubtitle cue{};
  int found = 0;
  if (avcodec_decode_subtitle2(decoder_.get(), &cue, &found, &packet) < 0) {
    return std::nullopt;
  }
  const std::unique_ptr<AVSubtitle, decltype(&avsubtitle_free)> freed{&cue, avsubtitle_free};
  // MP4 fills the gaps between cues with empty ones.
  if (found == 0 || cue.num_rects == 0 || (decoder_->codec_id == AV_CODEC_ID_MOV_TEXT && packet.size <= 2)) {
    return Packet{};
  }
  if (std::ranges::count_if(std::span{cue.rects, cue.num_rects},
                            [&](AVSubtitleRect* line) { return prepare(*line); }) == 0) {
    return Packet{};
  }
  constexpr std::size_t room_for_styles = 4096;
  std::string text(std::size_t{8} * packet.size + room_for_styles, '\0');
  const int size = avcodec_encode_subtitle(encoder_.get(), reinterpret_cast<std::uint8_t*>(text.data()),
                                           static_cast<int>(text.size()), &cue);
  if (size <= 0) {
    return size < 0 ? std::nullopt : std::optional{Packet{}};
  }
  Packet converted = new_packet(text.substr(0, size));
  converted->pts = time_of(cue.pts, {1, AV_TIME_BASE}).value_or(Time{packet.pts}).count();
  converted->duration = Time{std::chrono::milliseconds{cue.end_display_time}}.count();
  return converted;
}

}  // namespace tidepool::pipeline
