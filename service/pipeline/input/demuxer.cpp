#include "service/pipeline/input/demuxer.h"

#include <algorithm>
#include <array>
#include <system_error>

#include <fmt/format.h>

#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {
namespace {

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

Result<> check_access(const AvFile& file, const std::string& name) {
  const int cause = file.failure();
  if (cause == ECANCELED) {
    return fail(errc::cancelled, "cancelled");
  }
  if (const std::optional<Error>& error = file.source_error()) {
    return fail(*error);
  }
  if (cause != 0) {
    return fail(errc::input_unreadable,
                fmt::format("cannot read '{}': {}", name, std::generic_category().message(cause)), "/input");
  }
  return {};
}

}  // namespace

Result<const InputFormat*> detect_format(Source& source, const std::string& name,
                                         const std::stop_token& stop) {
  const AvLog log;
  const AvFile file{source, stop};
  const AVInputFormat* demuxer = nullptr;
  // With the lowest score, MPEG audio can be made out in almost any bytes.
  const bool recognised = av_probe_input_buffer2(file.get(), &demuxer, "", nullptr, 0, 0) > 1;
  return check_access(file, name).and_then([&]() -> Result<const InputFormat*> {
    if (const InputFormat* format = recognised ? InputFormat::of(demuxer) : nullptr) {
      return format;
    }
    const std::string what = recognised && demuxer->long_name != nullptr
                                 ? fmt::format(" that can be read here: it is {}", demuxer->long_name)
                                 : "";
    return fail(errc::input_not_media, fmt::format("'{}' is not a video or audio file{}", name, what),
                "/input");
  });
}

Demuxer::Demuxer(Source& source, const InputFormat& format, std::string name, std::stop_token stop,
                 AvFile::Access access, DamageMap* damage)
    : format_(format), name_(std::move(name)), file_(source, std::move(stop), access), damage_(damage) {}

Result<> Demuxer::open(AvOptions options) {
  AVFormatContext* context = allocated(avformat_alloc_context()).release();
  context->pb = file_.get();
  context->io_open = [](auto... /*request*/) { return AVERROR(EPERM); };
  options.insert({{"codec_whitelist", small_decoders()}, {"scan_all_pmts", "1"}});
  const AvLog log{damage_listener(context)};
  // On failure this frees the context.
  const int status = with_options(options, [&](AVDictionary** entries) {
    return avformat_open_input(&context, "", format_.in_libav(), entries);
  });
  context_.reset(context);
  return check_access(file_, name_).and_then([&]() -> Result<> {
    if (status < 0) {
      return fail(
          errc::input_corrupt,
          fmt::format("'{}' starts like {} but cannot be read: {}", name_, format_.name, log.explain(status)),
          "/input");
    }
    return {};
  });
}

Result<> Demuxer::find_stream_info() {
  std::vector<AVDictionary*> options(streams().size());
  for (const AVStream* stream : streams()) {
    av_dict_set_int(&options[stream->index], "max_pixels", std::int64_t{longest_side} * longest_side, 0);
    // Cover art is never used. libavformat does not decode a picture whose size and format it knows.
    if (AVCodecParameters& codec = *stream->codecpar;
        codec.codec_type == AVMEDIA_TYPE_VIDEO && !is_video(*stream)) {
      codec.width = codec.height = 1;
      codec.format = AV_PIX_FMT_GRAY8;
    }
  }
  const AvLog log{damage_listener(context_.get())};
  // It fails if any track stays unknown, which is no reason to give up the others.
  avformat_find_stream_info(context_.get(), options.data());
  for (AVDictionary*& entries : options) {
    av_dict_free(&entries);
  }
  return check_access(file_, name_);
}

/// Most demuxers find their way past damage by themselves, and tell of it only by logging an error.
AvLog::Listener Demuxer::damage_listener(const AVFormatContext* context) {
  return [this, context](const void* source) {
    // A size that reaches past the end of the file is logged without a context.
    if (source == context || source == nullptr) {
      note_damage(avio_tell(file_.get()));
    }
  };
}

void Demuxer::note_damage(std::int64_t position) {
  // The reader takes the entries out as it passes them, so this many come only from one long stretch.
  constexpr std::size_t most_entries = 4096;
  if (damage_ != nullptr && damage_->size() < most_entries) {
    damage_->try_emplace(position, 0);
  }
}

Result<Packet> Demuxer::read() {
  // A demuxer that keeps failing without getting any further never will.
  constexpr int most_idle_failures = 1000;
  const AvLog log{damage_listener(context_.get())};
  Packet packet = allocated(av_packet_alloc());
  AVIOContext* const stream = file_.get();
  std::int64_t furthest = avio_tell(stream);
  for (int idle_failures = 0; idle_failures < most_idle_failures && file_.failure() == 0;) {
    const std::int64_t before = avio_tell(stream);
    const int status = av_read_frame(context_.get(), packet.get());
    const bool refused = file_.take_refusal() > Bytes{};
    if (status >= 0) {
      if (refused) {
        note_damage(before);
      }
      // A demuxer hands out the part of a packet that it had read before a failure.
      return check_access(file_, name_).map([&] { return std::move(packet); });
    }
    if (status == AVERROR_EOF && !refused) {
      break;
    }
    // Some demuxers have no other word for the end of a file.
    if (status != AVERROR(EAGAIN) && avio_feof(stream) == 0) {
      note_damage(before);
    }
    idle_failures = avio_tell(stream) > furthest ? 0 : idle_failures + 1;
    furthest = std::max(furthest, avio_tell(stream));
  }
  return check_access(file_, name_).map([] { return Packet{}; });
}

bool is_video(const AVStream& stream) {
  return stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream.disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS)) == 0;
}

bool is_audio(const AVStream& stream) { return stream.codecpar->codec_type == AVMEDIA_TYPE_AUDIO; }

bool is_subtitle(const AVStream& stream) { return stream.codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE; }

}  // namespace tidepool::pipeline
