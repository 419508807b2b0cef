#include "service/pipeline/output/muxer.h"

#include <set>

#include <fmt/core.h>

#include "service/pipeline/input/reader.h"

namespace tidepool::pipeline {

Muxer::Muxer(const StagedFile& file, std::stop_token stop)
    : file_(file),
      stop_(std::move(stop)),
      writing_(file.file(), AvFile::Mode::write, stop_),
      reading_(file.file(), AvFile::Mode::read, stop_) {}

Result<> Muxer::begin(const Setup& setup) {
  const AvLog log;
  AVFormatContext* made = nullptr;
  if (const int status = avformat_alloc_output_context2(&made, nullptr, setup.format, ""); status < 0) {
    return checked(status, log);
  }
  context_.reset(made);
  context_->pb = writing_.get();
  context_->opaque = reading_.get();
  context_->io_open = [](AVFormatContext* context, AVIOContext** opened, auto... /*request*/) {
    *opened = static_cast<AVIOContext*>(context->opaque);
    return 0;
  };
  context_->io_close2 = [](auto... /*closed*/) { return 0; };
  zero_ = setup.zero;
  written_.resize(setup.tracks.size());
  for (const OutputTrack& track : setup.tracks) {
    track.add_to(*context_);
    if (!setup.track_titles) {
      av_dict_set(&context_->streams[context_->nb_streams - 1]->metadata, "title", nullptr, 0);
    }
  }
  setup.labels.add_to(*context_, zero_);
  return checked(
      with_options(setup.options,
                   [&](AVDictionary** entries) { return avformat_write_header(context_.get(), entries); }),
      log);
}

Result<> Muxer::write(std::size_t track, AVPacket& packet) {
  const AvLog log;
  const auto in_ticks = [&](std::int64_t time) {
    return av_rescale_q(time - zero_.count(), nanosecond, context_->streams[track]->time_base);
  };
  const std::int64_t duration = in_ticks(packet.dts + packet.duration) - in_ticks(packet.dts);
  Written& written = written_[track];
  // Two packets may fall on one tick, which most muxers refuse.
  packet.dts =
      written.packets == 0 ? in_ticks(packet.dts) : std::max(in_ticks(packet.dts), written.last_decoded + 1);
  packet.pts = std::max(in_ticks(packet.pts), packet.dts);
  packet.duration = duration;
  packet.stream_index = static_cast<int>(track);
  written = {written.packets + 1, packet.dts};
  return checked(av_write_frame(context_.get(), &packet), log);
}

Result<Bytes> Muxer::flush() {
  const AvLog log;
  const int status = av_write_frame(context_.get(), nullptr);
  avio_flush(writing_.get());
  return checked(status, log).map([&] {
    return Bytes{static_cast<std::uint64_t>(avio_tell(writing_.get()))};
  });
}

Result<> Muxer::finish() {
  const AvLog log;
  const int status = av_write_trailer(context_.get());
  avio_flush(writing_.get());
  return checked(status, log).and_then([&] { return read_back(); });
}

Result<> Muxer::checked(int status, const AvLog& log) const {
  const int cause = writing_.failure() != 0 ? writing_.failure() : reading_.failure();
  if (cause == ECANCELED) {
    return fail(errc::cancelled, "cancelled");
  }
  if (cause != 0) {
    return fail(file_.destination().error(cause));
  }
  if (status < 0) {
    return fail(errc::transcode_failed,
                fmt::format("cannot write '{}': {}", file_.destination().shown_path(), log.explain(status)));
  }
  return {};
}

Result<> Muxer::read_back() const {
  std::uint64_t frames_due = 0;
  std::size_t audio_due = 0;
  for (std::size_t track = 0; track < written_.size(); ++track) {
    frames_due += is_video(*context_->streams[track]) ? written_[track].packets : 0;
    audio_due += is_audio(*context_->streams[track]) && written_[track].packets > 0 ? 1 : 0;
  }
  if (frames_due == 0 && audio_due == 0) {
    return {};
  }
  std::uint64_t frames = 0;
  std::set<int> audio;
  const auto count = [&](Reader reader) -> Result<> {
    Result<Packet> packet;
    for (packet = reader.next(); packet && *packet; packet = reader.next()) {
      const AVStream& stream = *reader.streams()[(*packet)->stream_index];
      frames +=
          is_video(stream) && ((*packet)->flags & (AV_PKT_FLAG_CORRUPT | AV_PKT_FLAG_DISCARD)) == 0 ? 1 : 0;
      if (is_audio(stream)) {
        audio.insert(stream.index);
      }
    }
    return packet.map([](const Packet& /*none*/) {});
  };
  const std::string format = context_->oformat->name;
  const std::string name = file_.destination().shown_path();
  FileSource written{file_.file(), name};
  if (const auto read =
          Reader::open(written, name, stop_, av_find_input_format(format == "adts" ? "aac" : format.c_str()))
              .and_then(count);
      !read) {
    return read.error().is(errc::cancelled)
               ? read
               : fail(errc::output_incomplete, "the output cannot be read back: " + read.error().message);
  }
  if (frames != frames_due || audio.size() != audio_due) {
    return fail(errc::output_incomplete,
                fmt::format("'{}' has {} video frames and {} audio tracks, and should have {} and {}", name,
                            frames, audio.size(), frames_due, audio_due));
  }
  return {};
}

}  // namespace tidepool::pipeline
