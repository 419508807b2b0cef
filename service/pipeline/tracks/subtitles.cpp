#include <algorithm>

#include <fmt/core.h>

#include "service/pipeline/tracks/cue_flattener.h"
#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {
namespace {

/// libavcodec's WebVTT encoder escapes nothing. Braces hold the styles of the text that it is given.
void escape_markup(AVSubtitleRect& line) {
  std::string escaped;
  bool in_style = false;
  for (const char letter : std::string_view{line.ass == nullptr ? "" : line.ass}) {
    in_style = letter == '{' || (in_style && letter != '}');
    const char* entity = letter == '&' ? "&amp;" : letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : nullptr;
    escaped += entity == nullptr || in_style ? std::string{letter} : entity;
  }
  av_free(std::exchange(line.ass, av_strdup(escaped.c_str())));
}

/// Turns text from one form into another, by way of the styled text that libavcodec decodes all of them to.
class Converter {
 public:
  [[nodiscard]] static std::optional<Converter> open(const AVCodecParameters& from, AVCodecID to) {
    Converter converter{open_decoder(from), allocated(avcodec_alloc_context3(avcodec_find_encoder(to)))};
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

  /// Null for a packet that shows nothing, and empty for one that cannot be converted.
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
    for (AVSubtitleRect* line :
         std::span{cue.rects, encoder_->codec_id == AV_CODEC_ID_WEBVTT ? cue.num_rects : 0}) {
      escape_markup(*line);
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

 private:
  Converter(AvOwned<AVCodecContext> decoder, AvOwned<AVCodecContext> encoder)
      : decoder_(std::move(decoder)), encoder_(std::move(encoder)) {}

  AvOwned<AVCodecContext> decoder_;
  AvOwned<AVCodecContext> encoder_;
};

class Subtitles final : public TrackSink {
 public:
  Subtitles(Writer::Port port, AVCodecID codec, Window window, std::optional<Converter> converter)
      : port_(port), codec_(codec), window_(window), converter_(std::move(converter)) {}

  Result<> take(const AVStream& /*stream*/, const AVPacket& packet) override {
    if (packet.pts == AV_NOPTS_VALUE) {
      return {};
    }

    Packet cue = allocated(av_packet_clone(&packet));
    if (converter_) {
      std::optional<Packet> converted = converter_->convert(*cue);
      met_damage_ = met_damage_ || !converted;
      cue = converted ? std::move(*converted) : nullptr;
    }
    if (!cue) {
      return {};
    }
    const Time start = std::max(Time{cue->pts}, window_.from);
    const Time end = std::min(Time{cue->pts + cue->duration}, window_.until);
    // Pictures have no length, and stay until the next.
    if (end < start || (end == start && cue->duration > 0)) {
      return {};
    }
    cue->pts = cue->dts = start.count();
    cue->duration = (end - start).count();
    cue->flags = AV_PKT_FLAG_KEY;

    return codec_ == AV_CODEC_ID_MOV_TEXT ? write_flat(std::move(cue)) : port_.write(std::move(cue));
  }

  /// Nothing waits for a cue that may never come.
  [[nodiscard]] bool satisfied() const override { return false; }
  Result<> finish(Time /*input_end*/) override {
    return write_flat(nullptr).and_then([&] { return port_.end(); });
  }

  [[nodiscard]] bool met_damage() const override { return met_damage_; }

 private:
  Result<> write_flat(Packet cue) {
    Result<> written;
    for (Packet& part : flattener_.take(std::move(cue))) {
      written = written.and_then([&] { return port_.write(std::move(part)); });
    }
    return written;
  }

  Writer::Port port_;
  AVCodecID codec_;
  Window window_;
  std::optional<Converter> converter_;

  CueFlattener flattener_;
  bool met_damage_ = false;
};

AVCodecID codec_named(std::string_view name) {
  return avcodec_descriptor_get_by_name(std::string{name}.c_str())->id;
}

}  // namespace

Result<std::unique_ptr<TrackSink>> carry_subtitles(const SubtitleTrack& source, const Route& route) {
  OutputTrack track = route.new_track(source.language);
  AVCodecParameters& codec = *track.codec;
  if (route.stream != nullptr && avcodec_parameters_copy(&codec, route.stream->codecpar) < 0) {
    throw std::bad_alloc{};
  }
  codec.codec_type = AVMEDIA_TYPE_SUBTITLE;
  codec.codec_id = codec_named(source.codec);
  std::optional<Converter> converter;
  if (!lists(route.container.subtitles, source.codec)) {
    converter = Converter::open(codec, codec_named(first_in(route.container.subtitles)));
    if (!converter || avcodec_parameters_from_context(&codec, converter->encoder()) < 0) {
      return fail(
          errc::input_corrupt,
          fmt::format("the {} subtitles cannot be converted; leave subtitles out to transcode the rest",
                      source.codec),
          "/input");
    }
  }
  const AVCodecID written = codec.codec_id;
  return std::make_unique<Subtitles>(route.writer.add(std::move(track)), written, route.window,
                                     std::move(converter));
}

}  // namespace tidepool::pipeline
