#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "service/pipeline/byte_order.h"
#include "service/pipeline/input/bitstream/telemetry.h"
#include "service/pipeline/tracks/sink.h"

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

/// libavcodec's encoders pass ASS's hard space on as the two characters that stand for it.
std::string with_hard_spaces(std::string_view text) {
  std::string replaced{text};
  for (std::size_t at = replaced.find("\\h"); at != std::string::npos; at = replaced.find("\\h", at)) {
    replaced.replace(at, 2, "\u00a0");
  }
  return replaced;
}

/// In a WebVTT or SubRip file, a blank line would end the cue.
std::string without_blank_lines(std::string_view text) {
  constexpr std::string_view line_ends{"\r\n\0", 3};
  std::string lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of(line_ends));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.find_first_not_of(" \t") != std::string_view::npos) {
      lines.append(lines.empty() ? "" : "\n").append(line);
    }
  }
  return lines;
}

/// Converts text subtitles between formats through ASS, which libavcodec decodes all of them to.
class SubtitleConverter {
 public:
  [[nodiscard]] static std::optional<SubtitleConverter> open(const AVCodecParameters& from, AVCodecID to) {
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

  [[nodiscard]] const AVCodecContext* encoder() const { return encoder_.get(); }

  /// Returns a null packet for a cue that shows nothing, and no value if the cue cannot be converted.
  [[nodiscard]] std::optional<Packet> convert(AVPacket& packet) {
    AVSubtitle cue{};
    int found = 0;
    if (avcodec_decode_subtitle2(decoder_.get(), &cue, &found, &packet) < 0) {
      return std::nullopt;
    }
    const std::unique_ptr<AVSubtitle, decltype(&avsubtitle_free)> freed{&cue, avsubtitle_free};
    // MP4 fills the gaps between cues with empty ones.
    if (found == 0 || cue.num_rects == 0 ||
        (decoder_->codec_id == AV_CODEC_ID_MOV_TEXT && packet.size <= 2)) {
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

  /// Whether any vector drawings were dropped. Only ASS can show them.
  [[nodiscard]] bool dropped_drawings() const { return dropped_drawings_; }

 private:
  SubtitleConverter(AvOwned<AVCodecContext> decoder, AvOwned<AVCodecContext> encoder)
      : decoder_(std::move(decoder)), encoder_(std::move(encoder)) {}

  /// Removes drawings from a line and escapes its text for the encoder. Returns whether any text remains.
  [[nodiscard]] bool prepare(AVSubtitleRect& line) {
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
        const std::string text = with_hard_spaces(part);
        prepared += encoder_->codec_id == AV_CODEC_ID_WEBVTT ? escape_markup(text) : text;
      }
    }
    av_free(std::exchange(line.ass, av_strdup(prepared.c_str())));
    return has_text;
  }

  AvOwned<AVCodecContext> decoder_;
  AvOwned<AVCodecContext> encoder_;
  bool dropped_drawings_ = false;
};

std::int64_t end_of(const Packet& cue) { return cue->pts + cue->duration; }

/// A mov_text cue consists of a two-byte length, the text, and then the styles.
std::string_view text_of(const AVPacket& cue) {
  const std::string_view bytes = bytes_of(cue);
  return bytes.size() < 2 ? std::string_view{} : bytes.substr(2, big_endian(bytes.substr(0, 2)));
}

/// Splits overlapping text cues into consecutive ones, because MP4 shows only one cue at a time. Each output
/// cue has the lines of all cues that are on screen during it.
class CueFlattener {
 public:
  /// Takes the cues in the order of their start times, and null after the last. Returns the output cues that
  /// later input can no longer change.
  [[nodiscard]] std::vector<Packet> take(Packet cue) {
    const std::int64_t next = cue ? std::max(cue->pts, output_end_) : INT64_MAX;
    std::vector<Packet> parts;
    while (true) {
      std::erase_if(showing_, [&](const Packet& shown) { return end_of(shown) <= output_end_; });
      if (showing_.empty() || output_end_ == next) {
        break;
      }
      const std::int64_t end = std::min(next, end_of(*std::ranges::min_element(showing_, {}, end_of)));
      AVPacket& part = *parts.emplace_back(joined());
      part.pts = part.dts = output_end_;
      part.duration = end - output_end_;
      part.flags = AV_PKT_FLAG_KEY;
      output_end_ = end;
    }
    output_end_ = next;
    if (cue) {
      showing_.push_back(std::move(cue));
    }
    return parts;
  }

 private:
  /// Joins the text of the cues on screen. Styles are kept only if there is a single cue.
  [[nodiscard]] Packet joined() const {
    if (showing_.size() == 1) {
      return allocated(av_packet_clone(showing_.front().get()));
    }
    std::string text;
    for (const Packet& cue : showing_) {
      if (text.size() + text_of(*cue).size() < UINT16_MAX) {
        text.append(text.empty() ? "" : "\n").append(text_of(*cue));
      }
    }
    return new_packet(big_endian_bytes(text.size(), 2) + text);
  }

  std::vector<Packet> showing_;
  /// The end time of the last output cue.
  std::int64_t output_end_ = INT64_MIN;
};

class SubtitleSink final : public TrackSink {
 public:
  SubtitleSink(const SubtitleTrack& source, OutputWriter::Port port, AVCodecID codec, const TrackRoute& route,
               std::optional<SubtitleConverter> converter)
      : source_(source),
        port_(port),
        codec_(codec),
        window_(route.window),
        is_file_(route.container.is_subtitle_file()),
        converter_(std::move(converter)) {}

  /// Telemetry is also detected here, because a camera may get its GPS fix long after the part that the probe
  /// read. A single cue with a position can be a line of dialogue, so it is held until the next cue. Two in a
  /// row are telemetry.
  Result<> take(const AVStream& /*stream*/, const AVPacket& packet) override {
    // MP4 fills the gaps between cues with empty ones.
    const bool filler = packet.size <= 2 && held_cue_;
    if (packet.pts == AV_NOPTS_VALUE || (packet.flags & AV_PKT_FLAG_DISCARD) != 0 || filler) {
      return {};
    }
    if (!source_.text || !contains_gps_position(bytes_of(packet))) {
      return release_held_cue().and_then([&] { return write_cue(packet); });
    }
    is_telemetry_ = is_telemetry_ || held_cue_;
    held_cue_ = is_telemetry_ ? nullptr : allocated(av_packet_clone(&packet));
    return {};
  }

  /// The next cue may be arbitrarily far away, so the feeder does not wait for subtitle sinks.
  [[nodiscard]] bool passed_trim_end() const override { return false; }
  [[nodiscard]] bool awaits_cues(Time time) const override {
    // A muxer may store a cue this much later than the video that it belongs to.
    constexpr Time interleaving = std::chrono::seconds{10};
    return is_file_ && time < window_.until + interleaving;
  }
  Result<> finish(Time /*input_end*/) override {
    return release_held_cue().and_then([&] { return write_flattened(nullptr); }).and_then([&] {
      return port_.end();
    });
  }

  [[nodiscard]] std::vector<Loss> losses() override { return losses_; }

  [[nodiscard]] std::vector<Warning> warnings() const override {
    std::vector<Warning> warnings;
    const auto drop = [&](const char* what) {
      warnings.push_back(
          {warning::subtitles_dropped, fmt::format("left out of '{}': {}", port_.shown_path(), what)});
    };
    if (is_telemetry_) {
      drop("the subtitles that are a camera's telemetry, with its positions");
    }
    if (converter_ && converter_->dropped_drawings()) {
      drop("the drawings in the ASS subtitles, which only Matroska can hold");
    }
    if (is_file_ && port_.progress().packets == 0) {
      warnings.push_back(
          {warning::no_cues,
           fmt::format("'{}' has no cues, since the subtitle track has none in the part that it takes",
                       port_.shown_path())});
    }
    return warnings;
  }

 private:
  Result<> release_held_cue() {
    const Packet cue = std::move(held_cue_);
    return cue ? write_cue(*cue) : Result<>{};
  }

  Result<> write_cue(const AVPacket& packet) {
    Packet cue = allocated(av_packet_clone(&packet));
    if (converter_) {
      std::optional<Packet> converted = converter_->convert(*cue);
      if (!converted) {
        // The loss has zero length, so it does not count towards the job's limit: video and audio are
        // unaffected.
        add_loss(losses_, {Loss::Cause::undecodable,
                           static_cast<int>(source_.stream),
                           {Time{packet.pts}, Time{packet.pts}},
                           1});
      }
      cue = converted ? std::move(*converted) : nullptr;
    }
    if (!cue) {
      return {};
    }
    const Time start = std::max(Time{cue->pts}, window_.from);
    const Time end = std::min(Time{cue->pts + cue->duration}, window_.until);
    // Bitmap subtitles have no duration, and stay on screen until the next one.
    if (end < start || (end == start && cue->duration > 0)) {
      return {};
    }
    cue->pts = cue->dts = start.count();
    cue->duration = (end - start).count();
    cue->flags = AV_PKT_FLAG_KEY;

    if (is_file_) {
      return write_to_file(*cue);
    }
    return codec_ == AV_CODEC_ID_MOV_TEXT ? write_flattened(std::move(cue)) : port_.write(std::move(cue));
  }

  /// A subtitle file has no other track to take its zero from, so its cues count from the start of the trim.
  Result<> write_to_file(const AVPacket& cue) {
    Packet tidied = with_bytes(cue, without_blank_lines(bytes_of(cue)));
    tidied->pts = tidied->dts = cue.pts - std::max(window_.from, Time{}).count();
    return tidied->size == 0 || end_of(tidied) <= 0 ? Result<>{} : port_.write(std::move(tidied));
  }

  Result<> write_flattened(Packet cue) {
    Result<> written;
    for (Packet& part : flattener_.take(std::move(cue))) {
      written = written.and_then([&] { return port_.write(std::move(part)); });
    }
    return written;
  }

  const SubtitleTrack& source_;
  OutputWriter::Port port_;
  AVCodecID codec_;
  TrimWindow window_;
  /// The output is a subtitle file, which holds nothing else.
  bool is_file_;
  std::optional<SubtitleConverter> converter_;

  CueFlattener flattener_;
  Packet held_cue_;
  bool is_telemetry_ = false;
  std::vector<Loss> losses_;
};

AVCodecID codec_named(std::string_view name) {
  return avcodec_descriptor_get_by_name(std::string{name}.c_str())->id;
}

}  // namespace

Result<std::unique_ptr<TrackSink>> make_subtitle_sink(const SubtitleTrack& source, const TrackRoute& route) {
  OutputTrack track = route.copied_track(source.language, source.codec);
  AVCodecParameters& codec = *track.codec;
  std::optional<SubtitleConverter> converter;
  if (!lists(route.container.subtitles, source.codec)) {
    converter = SubtitleConverter::open(codec, codec_named(first_in(route.container.subtitles)));
    if (!converter || avcodec_parameters_from_context(&codec, converter->encoder()) < 0) {
      return fail(
          errc::input_corrupt,
          fmt::format("the {} subtitles cannot be converted; leave subtitles out to transcode the rest",
                      source.codec),
          "/input");
    }
  }
  const AVCodecID written = codec.codec_id;
  return std::make_unique<SubtitleSink>(source, route.writer.add(std::move(track)), written, route,
                                        std::move(converter));
}

}  // namespace tidepool::pipeline
