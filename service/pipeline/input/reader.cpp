#include "service/pipeline/input/reader.h"

#include <algorithm>
#include <array>
#include <system_error>

#include <fmt/core.h>

#include "service/pipeline/planning/picture.h"

namespace tidepool::pipeline {
namespace {

using enum InputFormat::Trait;

constexpr auto formats = std::to_array<InputFormat>({
    {"mov", "mp4", states_length | indexed},
    {"matroska", "matroska", states_length | indexed},
    {"mpegts", "mpegts", clock_jumps},
    {"mpeg", "mpegps", clock_jumps},
    {"avi", "avi", states_length | decoding_times_only},
    {"flv", "flv", states_length | clock_jumps},
    {"live_flv", "flv", clock_jumps},
    {"mxf", "mxf", states_length},
    {"ivf", "ivf", states_length},
    {"ogg", "ogg", clock_jumps},
    {"asf", "asf"},
    {"wtv", "wtv"},
    {"rm", "rm"},
    {"nut", "nut"},
    {"dv", "dv"},
    {"gif", "gif"},
    {"yuv4mpegpipe", "y4m"},
    {"h264", "h264", untimed},
    {"hevc", "hevc", untimed},
    {"obu", "av1", untimed},
    {"av1", "av1", untimed},
    {"mpegvideo", "mpeg2", untimed | frame_lengths},
    {"m4v", "mpeg4", untimed},
    {"flac", "flac", states_length},
    {"mp3", "mp3"},
    {"aac", "aac"},
    {"loas", "aac"},
    {"ac3", "ac3"},
    {"eac3", "eac3"},
    {"dts", "dts"},
    {"truehd", "truehd"},
    {"wav", "wav"},
    {"w64", "wav"},
    {"aiff", "aiff"},
    {"caf", "caf"},
    {"au", "au"},
    {"amr", "amr"},
    {"wv", "wavpack"},
    {"ape", "ape"},
});

/// Every decoder but those of the codecs whose headers are read by a parser, which takes no memory for
/// pictures.
const std::string& small_decoders() {
  static const std::string names = [] {
    constexpr std::array parsed{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_VP9, AV_CODEC_ID_AV1};
    std::string list;
    void* place = nullptr;
    while (const AVCodec* codec = av_codec_iterate(&place)) {
      if (av_codec_is_decoder(codec) != 0 && std::ranges::count(parsed, codec->id) == 0) {
        list.append(codec->name).append(",");
      }
    }
    return list;
  }();
  return names;
}

}  // namespace

bool states_its_length(const MediaInfo& input) {
  const auto* format =
      std::ranges::find_if(formats, [&](const InputFormat& known) { return input.format == known.name; });
  return format != formats.end() && format->has(states_length);
}

Result<Reader> Reader::open(Source& file, const std::string& name, std::stop_token stop,
                            const AVInputFormat* known) {
  Reader reader{std::make_unique<AvFile>(file, std::move(stop)), name};
  Result<> header = reader.read_header(known);
  return reader.check_access().and_then([&] { return header; }).map([&] { return std::move(reader); });
}

Result<> Reader::read_header(const AVInputFormat* demuxer) {
  const AvLog log;
  // With the lowest score, MPEG audio can be made out in almost any bytes.
  const bool recognised =
      demuxer != nullptr || av_probe_input_buffer2(file_->get(), &demuxer, "", nullptr, 0, 0) > 1;
  format_ = std::ranges::find_if(
      formats, [&](const InputFormat& known) { return av_find_input_format(known.demuxer) == demuxer; });
  if (!recognised || format_ == formats.end()) {
    const std::string what = recognised && demuxer->long_name != nullptr
                                 ? fmt::format(" that can be read here: it is {}", demuxer->long_name)
                                 : "";
    return fail(errc::input_not_media, fmt::format("'{}' is not a video or audio file{}", name_, what),
                "/input");
  }
  AVFormatContext* context = allocated(avformat_alloc_context()).release();
  context->pb = file_->get();
  context->io_open = [](auto... /*request*/) { return AVERROR(EPERM); };
  // Where two transport streams are joined, the second's tracks then carry on the first's.
  const AvOptions options{
      {"codec_whitelist", small_decoders()}, {"merge_pmt_versions", "1"}, {"scan_all_pmts", "1"}};
  // On failure this frees the context.
  const int status = with_options(
      options, [&](AVDictionary** entries) { return avformat_open_input(&context, "", demuxer, entries); });
  context_.reset(context);
  if (status < 0) {
    return fail(
        errc::input_corrupt,
        fmt::format("'{}' starts like {} but cannot be read: {}", name_, format_->name, log.explain(status)),
        "/input");
  }
  return {};
}

Result<> Reader::study() {
  for (const AVStream* stream : streams()) {
    const auto side = [](int length) { return static_cast<std::uint32_t>(std::max(length, 0)); };
    if (auto allowed = is_video(*stream)
                           ? check_size(side(stream->codecpar->width), side(stream->codecpar->height))
                           : Result<>{};
        !allowed) {
      return allowed;
    }
  }
  const AvLog log;
  // It fails if any track stays unknown, which is no reason to give up the others.
  avformat_find_stream_info(context_.get(), nullptr);
  return check_access().and_then([&] { return find_start_of_video(); });
}

/// Without a decoder, libavformat finds no start for H.264 in Matroska, and gives it another track's.
Result<> Reader::find_start_of_video() {
  constexpr std::size_t most_packets = 200;
  while (read_ahead_.size() < most_packets &&
         std::ranges::any_of(streams(), [](const AVStream* stream) { return is_video(*stream); })) {
    Result<Packet> packet = read();
    if (!packet || !*packet) {
      return packet.map([](const Packet& /*none*/) {});
    }
    const AVPacket& first = *read_ahead_.emplace_back(std::move(*packet));
    if (AVStream& stream = *streams()[first.stream_index]; is_video(stream)) {
      stream.start_time =
          first.dts == AV_NOPTS_VALUE && first.pts != AV_NOPTS_VALUE ? first.pts : stream.start_time;
      break;
    }
  }
  return {};
}

void Reader::choose_program(const MediaInfo& input) {
  if (context_->nb_programs > 1 && (input.video || !input.audio.empty())) {
    program_ = av_find_program_from_stream(
        context_.get(), nullptr,
        static_cast<int>(input.video ? input.video->stream : input.audio.front().stream));
  }
}

bool Reader::is_in_program(const AVStream& stream) const {
  return program_ == nullptr ||
         std::ranges::count(std::span{program_->stream_index, program_->nb_stream_indexes}, stream.index) > 0;
}

void Reader::seek(int stream, Time time) {
  const AvLog log;
  const AVRational base = stream < 0 ? AVRational{1, AV_TIME_BASE} : streams()[stream]->time_base;
  if (start() &&
      av_seek_frame(context_.get(), stream, av_rescale_q((*start() + time).count(), nanosecond, base),
                    AVSEEK_FLAG_BACKWARD) >= 0) {
    read_ahead_.clear();
  }
}

Result<Packet> Reader::next() {
  if (read_ahead_.empty()) {
    return read();
  }
  Packet packet = std::move(read_ahead_.front());
  read_ahead_.pop_front();
  return packet;
}

Result<Packet> Reader::read() {
  constexpr int most_failures = 1000;
  const AvLog log;
  Packet packet = allocated(av_packet_alloc());
  for (int failures = 0; failures < most_failures && file_->failure() == 0; ++failures) {
    const int status = av_read_frame(context_.get(), packet.get());
    if (status >= 0) {
      // A demuxer hands out the part of a packet that it had read before a failure.
      return check_access().map([&] { return std::move(packet); });
    }
    if (status == AVERROR_EOF) {
      break;
    }
    // Some demuxers have no other word for the end of a file.
    met_damage_ = met_damage_ || (status != AVERROR(EAGAIN) && avio_feof(file_->get()) == 0);
  }
  return check_access().map([] { return Packet{}; });
}

Result<> Reader::check_access() const {
  const int cause = file_->failure();
  if (cause == ECANCELED) {
    return fail(errc::cancelled, "cancelled");
  }
  if (const std::optional<Error>& error = file_->source_error()) {
    return fail(*error);
  }
  if (cause != 0) {
    return fail(errc::input_unreadable,
                fmt::format("cannot read '{}': {}", name_, std::generic_category().message(cause)), "/input");
  }
  return {};
}

std::optional<Time> Reader::start() const {
  std::optional<Time> earliest;
  for (const AVStream* stream : streams()) {
    if (const auto time = time_of(stream->start_time, stream->time_base);
        time && (is_video(*stream) || is_audio(*stream)) && is_in_program(*stream)) {
      earliest = std::min(*time, earliest.value_or(*time));
    }
  }
  return earliest;
}

bool is_video(const AVStream& stream) {
  return stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream.disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS)) == 0;
}

bool is_audio(const AVStream& stream) { return stream.codecpar->codec_type == AVMEDIA_TYPE_AUDIO; }

}  // namespace tidepool::pipeline
