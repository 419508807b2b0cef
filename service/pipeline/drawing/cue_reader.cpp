#include "service/pipeline/drawing/cue_reader.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/pipeline/input/containers/byte_reader.h"
#include "service/pipeline/input/demux/demuxer.h"
#include "service/pipeline/input/file_packet_source.h"

namespace tidepool::pipeline {
namespace {

constexpr Bytes largest_subtitle_text = mib(32);

constexpr auto subtitle_file_formats = std::to_array<InputFormat>({
    {"srt", "SubRip"},
    {"webvtt", "WebVTT"},
    {"ass", "ASS"},
    {"sup", "PGS"},
});

Result<const InputFormat*> detect_subtitle_format(Source& source, const std::string& name,
                                                  const std::stop_token& stop) {
  // libavformat is sure of PGS only after ten segments, and may take a long bitmap for raw video before that.
  constexpr std::size_t segment_type = 10;
  constexpr char presentation_segment = 0x16;
  if (const std::string head = ByteReader{source, stop}.at(0, segment_type + 1);
      head.starts_with("PG") && head.size() > segment_type && head[segment_type] == presentation_segment) {
    return std::ranges::find(subtitle_file_formats, "sup", &InputFormat::demuxer);
  }
  const AvLog log;
  const AvFile file{source, stop};
  const AVInputFormat* demuxer = nullptr;
  av_probe_input_buffer2(file.get(), &demuxer, "", nullptr, 0, 0);
  if (file.source_error() || stop.stop_requested()) {
    return file.source_error() ? fail(*file.source_error()) : fail(errc::cancelled, "cancelled");
  }
  const auto* format = std::ranges::find(subtitle_file_formats, demuxer, &InputFormat::in_libav);
  if (demuxer == nullptr || format == subtitle_file_formats.end()) {
    return fail(errc::input_not_media,
                fmt::format("'{}' is not a SubRip, WebVTT, ASS or PGS subtitle file", name), "/input");
  }
  return format;
}

/// The demuxers of text read the whole file when they open it, and keep a packet for each cue.
Result<Bytes> subtitle_file_memory(Source& file, const InputFormat& format, const std::string& name) {
  // A packet takes about 400 bytes besides its text, and a short cue takes about 40 in the file.
  constexpr std::uint64_t growth = 14;
  const Bytes size = format.demuxer == "sup" ? Bytes{} : file.size().value_or(Bytes::overflow());
  if (size > largest_subtitle_text) {
    return fail(errc::input_unsupported,
                fmt::format("'{}' is too large for text subtitles; the limit is {}", name,
                            to_string(largest_subtitle_text)),
                "/input");
  }
  return size * growth + kib(256);
}

Result<Packet> next_cue_of_file(Demuxer& demuxer) {
  return demuxer.read().map([&](Packet packet) {
    if (packet) {
      av_packet_rescale_ts(packet.get(), demuxer.streams().front()->time_base, nanosecond);
    }
    return packet;
  });
}

bool is_shown_cue(const AVPacket& packet) { return (packet.flags & AV_PKT_FLAG_DISCARD) == 0; }

/// Returns null at the end of the input, or once the video is well past `until`.
Result<Packet> next_cue_of_track(PacketSource& source, std::uint32_t stream, Time until) {
  // A muxer may store a cue this much later than the video that it belongs to.
  constexpr Time interleaving = std::chrono::seconds{30};
  Result<SourcePacket> read = source.next();
  while (read && read->packet &&
         !(std::cmp_equal(read->packet->stream_index, stream) && is_shown_cue(*read->packet))) {
    if (is_video(*read->stream) && decoding_time(*read->packet).value_or(Time{}) - interleaving > until) {
      return Packet{};
    }
    read = source.next();
  }
  return std::move(read).map([](SourcePacket found) { return std::move(found.packet); });
}

/// Returns the packets of one subtitle stream of `source`.
Result<CueReader::NextPacket> cues_of_stream(const std::shared_ptr<PacketSource>& source,
                                             std::uint32_t stream, Span needed) {
  // If the clock can jump, it takes the video and the audio to place the cues on the timeline.
  if (!source->format().has(InputFormat::clock_jumps) && source->start()) {
    for (AVStream* other : source->streams()) {
      other->discard = std::cmp_equal(other->index, stream) ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
    }
  }
  return source->prepare({.from = needed.start, .subtitles = true}).map([&]() -> CueReader::NextPacket {
    return [source, stream, needed] { return next_cue_of_track(*source, stream, needed.end); };
  });
}

}  // namespace

std::optional<CueKind> cue_kind_of(const std::string& codec) {
  const AVCodecDescriptor* known = avcodec_descriptor_get_by_name(codec.c_str());
  // A teletext stream holds all of a broadcaster's pages.
  if (known == nullptr || avcodec_find_decoder(known->id) == nullptr ||
      known->id == AV_CODEC_ID_DVB_TELETEXT) {
    return std::nullopt;
  }
  if (known->id == AV_CODEC_ID_ASS || known->id == AV_CODEC_ID_SSA) {
    return CueKind::styled;
  }
  return (known->props & AV_CODEC_PROP_BITMAP_SUB) != 0 ? CueKind::bitmap : CueKind::plain_text;
}

std::uint64_t largest_canvas(const MediaInfo& input) {
  constexpr std::uint64_t blu_ray = std::uint64_t{1920} * 1088;
  constexpr std::uint64_t row_padding = 64;
  return std::max(blu_ray, input.video ? (input.video->width + row_padding) * input.video->height : 0);
}

Error misencoded_cue_error(const std::string& name, Time at) {
  return fail(errc::input_unsupported,
              fmt::format("the subtitle at {:.1f} s in '{}' is not UTF-8. Convert the text, for example with "
                          "`iconv -f WINDOWS-1252 -t UTF-8`",
                          in_seconds(at), name),
              "/input")
      .value();
}

Result<CueReader> CueReader::of_file(Source& file, const std::string& name, const MediaInfo& input,
                                     const MemoryCeiling& ceiling, const std::stop_token& stop) {
  return detect_subtitle_format(file, name, stop).and_then([&](const InputFormat* format) {
    return subtitle_file_memory(file, *format, name).and_then([&](Bytes memory) {
      const auto demuxer = std::make_shared<Demuxer>(file, *format, name, stop);
      return ceiling.check(memory)
          .and_then([&] { return demuxer->open(); })
          .and_then([&] {
            return create(*demuxer->streams().front()->codecpar, input,
                          [demuxer] { return next_cue_of_file(*demuxer); });
          })
          .map([&](CueReader reader) {
            reader.file_memory_ = memory;
            return reader;
          });
    });
  });
}

Result<CueReader> CueReader::of_track(Source& file, const std::string& name, const MediaInfo& input,
                                      std::uint32_t track, const Trim& trim, const std::stop_token& stop) {
  // No container says how long a bitmap stays on screen. Only DVB sets a limit, by its page time-out.
  constexpr Time longest_dvb_page = std::chrono::seconds{255};
  const SubtitleTrack& wanted = input.subtitles.at(track);
  const Time start = trim.start.value_or(Time{});
  const Time first_cue = wanted.text                      ? start
                         : wanted.codec == "dvb_subtitle" ? start - longest_dvb_page
                                                          : Time{};
  const Span needed{first_cue, trim.end.value_or(Time::max())};
  return open_file_packets(file, name, input, true, stop).and_then([&](std::unique_ptr<PacketSource> opened) {
    // A broadcast's track may begin later than the demuxer has read so far.
    const auto codec = allocated(avcodec_parameters_alloc());
    codec->codec_type = AVMEDIA_TYPE_SUBTITLE;
    codec->codec_id = avcodec_descriptor_get_by_name(wanted.codec.c_str())->id;
    if (wanted.stream < opened->streams().size() &&
        avcodec_parameters_copy(codec.get(), opened->streams()[wanted.stream]->codecpar) < 0) {
      throw std::bad_alloc{};
    }
    return cues_of_stream(std::move(opened), wanted.stream, needed).and_then([&](NextPacket cues) {
      return create(*codec, input, std::move(cues));
    });
  });
}

Result<CueReader> CueReader::create(const AVCodecParameters& codec, const MediaInfo& input,
                                    NextPacket next_packet) {
  const AvLog log;
  const std::optional<CueKind> kind = cue_kind_of(avcodec_get_name(codec.codec_id));
  CueReader reader;
  reader.decoder_ = open_decoder(codec);
  if (!reader.decoder_ || !kind) {
    return fail(errc::input_corrupt,
                fmt::format("the {} subtitles cannot be decoded", avcodec_get_name(codec.codec_id)),
                "/input");
  }
  reader.decoder_->max_pixels = static_cast<std::int64_t>(largest_canvas(input));
  reader.kind_ = *kind;
  reader.next_packet_ = std::move(next_packet);
  return reader;
}

std::string_view CueReader::header() const {
  return {reinterpret_cast<const char*>(decoder_->subtitle_header),
          static_cast<std::size_t>(decoder_->subtitle_header_size)};
}

Result<std::optional<DecodedCue>> CueReader::next() {
  const AvLog log;
  Result<Packet> packet = next_packet_();
  for (; packet && *packet; packet = next_packet_()) {
    if (std::optional<DecodedCue> cue = decode(**packet)) {
      return cue;
    }
  }
  return packet.map([](const Packet& /*none*/) { return std::optional<DecodedCue>{}; });
}

std::optional<DecodedCue> CueReader::decode(AVPacket& packet) {
  if (packet.size == 0) {
    return std::nullopt;
  }
  // libavcodec would reject such text itself, but its status does not say why.
  const bool is_bare_text = decoder_->codec_id == AV_CODEC_ID_SUBRIP ||
                            decoder_->codec_id == AV_CODEC_ID_TEXT ||
                            decoder_->codec_id == AV_CODEC_ID_WEBVTT || kind_ == CueKind::styled;
  if (is_bare_text && g_utf8_validate(std::string{bytes_of(packet)}.c_str(), -1, nullptr) == FALSE) {
    misencoded_at_ = misencoded_at_.value_or(time_of(packet.pts).value_or(Time{}));
    ++undecodable_;
    return std::nullopt;
  }
  const std::shared_ptr<AVSubtitle> content{new AVSubtitle{}, [](AVSubtitle* owned) {
                                              avsubtitle_free(owned);
                                              delete owned;
                                            }};
  int found = 0;
  const int status = avcodec_decode_subtitle2(decoder_.get(), content.get(), &found, &packet);
  const std::optional<Time> time = time_of(content->pts, {1, AV_TIME_BASE});
  if (status < 0 || found == 0 || !time) {
    undecodable_ += status < 0 || found != 0 ? 1 : 0;
    return std::nullopt;
  }
  ++decoded_;
  using std::chrono::milliseconds;
  const bool is_open_ended =
      kind_ == CueKind::bitmap && content->end_display_time <= content->start_display_time;
  return DecodedCue{{*time + milliseconds{content->start_display_time},
                     *time + milliseconds{is_open_ended ? UINT32_MAX : content->end_display_time}},
                    {decoder_->width, decoder_->height},
                    content};
}

}  // namespace tidepool::pipeline
