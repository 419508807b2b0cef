#include "service/pipeline/input/demux/demuxer.h"

#include <algorithm>
#include <array>
#include <system_error>

#include <fmt/format.h>

#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {
namespace {

/// Lists the decoders that libavformat may use for probing. It omits the codecs whose headers we read with a
/// parser, because a parser allocates no pictures.
const std::string& probe_decoder_whitelist() {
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
  // A score of 1 is rejected, because almost any bytes reach it as MPEG audio.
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
                 AvFile::AccessPattern access, DamageMap* damage)
    : format_(format), name_(std::move(name)), file_(source, std::move(stop), access), damage_(damage) {}

Result<> Demuxer::open(AvOptions options) {
  AVFormatContext* context = allocated(avformat_alloc_context()).release();
  context->pb = file_.get();
  context->io_open = [](auto... /*request*/) { return AVERROR(EPERM); };
  options.insert({{"codec_whitelist", probe_decoder_whitelist()}, {"scan_all_pmts", "1"}});
  const AvLog log{damage_listener(context)};
  // avformat_open_input() frees the context if it fails.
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
    // Cover art is never used. Giving it a dummy size and format keeps libavformat from decoding it.
    if (AVCodecParameters& codec = *stream->codecpar;
        codec.codec_type == AVMEDIA_TYPE_VIDEO && !is_video(*stream)) {
      codec.width = codec.height = 1;
      codec.format = AV_PIX_FMT_GRAY8;
    }
  }
  const AvLog log{damage_listener(context_.get())};
  // The result is ignored. The call fails if any track stays unidentified, and the other tracks are still
  // usable.
  avformat_find_stream_info(context_.get(), options.data());
  for (AVDictionary*& entries : options) {
    av_dict_free(&entries);
  }
  return check_access(file_, name_);
}

/// Most demuxers resynchronise after damage and then return the next packet as if nothing had happened. The
/// only sign is that they log at error level, so the read position of each such message is recorded. The text
/// is not read, and `LossDetector` confirms the damage from the positions of the packets.
AvLog::Listener Demuxer::damage_listener(const AVFormatContext* context) {
  return [this, context](const void* source) {
    // libavformat passes no context when it logs a size that extends past the end of the file.
    if (source == context || source == nullptr) {
      note_damage(avio_tell(file_.get()));
    }
  };
}

void Demuxer::note_damage(std::int64_t position) {
  // Entries are removed as reading passes them, so only a single long damaged range can reach this limit.
  constexpr std::size_t max_entries = 4096;
  if (damage_ != nullptr && damage_->size() < max_entries) {
    damage_->try_emplace(position, 0);
  }
}

Result<bool> Demuxer::seek_to_byte(std::int64_t position) {
  const AvLog log;
  avformat_flush(context_.get());
  // Reading ahead may have met the end, after which libavformat would not read on to the position.
  file_.get()->eof_reached = 0;
  const bool sought = avio_seek(file_.get(), position, SEEK_SET) == position;
  return check_access(file_, name_).map([&] { return sought; });
}

Result<Packet> Demuxer::read() {
  // Give up on a demuxer that fails this often without advancing.
  constexpr int max_idle_failures = 1000;
  const AvLog log{damage_listener(context_.get())};
  Packet packet = allocated(av_packet_alloc());
  AVIOContext* const stream = file_.get();
  std::int64_t furthest = avio_tell(stream);
  for (int idle_failures = 0; idle_failures < max_idle_failures && file_.failure() == 0;) {
    const std::int64_t before = avio_tell(stream);
    const int status = av_read_frame(context_.get(), packet.get());
    const bool refused = file_.take_rejected_read() > Bytes{};
    if (status >= 0) {
      if (refused) {
        note_damage(before);
      }
      // After an I/O error, a demuxer still returns the part of the packet that it had read.
      return check_access(file_, name_).map([&] { return std::move(packet); });
    }
    if (status == AVERROR_EOF && !refused) {
      break;
    }
    // Some demuxers report the end of the file as an ordinary error, which is not damage.
    if (status != AVERROR(EAGAIN) && avio_feof(stream) == 0) {
      note_damage(before);
    }
    idle_failures = avio_tell(stream) > furthest ? 0 : idle_failures + 1;
    furthest = std::max(furthest, avio_tell(stream));
  }
  return check_access(file_, name_).map([] { return Packet{}; });
}

}  // namespace tidepool::pipeline
