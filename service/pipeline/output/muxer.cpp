#include "service/pipeline/output/muxer.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>
extern "C" {
#include <libavutil/opt.h>
}

#include "service/pipeline/fields.h"
#include "service/pipeline/file_io.h"
#include "service/pipeline/input/containers/mp4_boxes.h"
#include "service/pipeline/input/demux/container_reader.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/output/extract_check.h"
#include "service/pipeline/output/mp4_edit.h"
#include "service/pipeline/storage/file_source.h"

namespace tidepool::pipeline {
namespace {

bool has_sample_tables(const AVFormatContext& file) {
  const std::string_view name = file.oformat->name;
  return name == "mp4" || name == "mov";
}

/// What a file is found to hold when it is read back.
struct FoundTracks {
  std::uint64_t frames = 0;
  std::set<int> audio;
};

Result<FoundTracks> count_packets(ContainerReader& reader) {
  FoundTracks found;
  Result<Packet> packet;
  for (packet = reader.next(); packet && *packet; packet = reader.next()) {
    const AVStream& stream = *reader.streams()[(*packet)->stream_index];
    found.frames +=
        is_video(stream) && ((*packet)->flags & (AV_PKT_FLAG_CORRUPT | AV_PKT_FLAG_DISCARD)) == 0 ? 1 : 0;
    if (is_audio(stream)) {
      found.audio.insert(stream.index);
    }
  }
  return packet.map([&](const Packet& /*none*/) { return found; });
}

/// Counts the samples of an MP4 that lie within the file. Reading them would show no more, and a copy would
/// spend much of its time on that.
FoundTracks count_samples(const ContainerReader& reader) {
  FoundTracks found;
  const std::uint64_t size = reader.bytes().size();
  for (AVStream* stream : reader.streams()) {
    for (int index = 0; index < avformat_index_get_entries_count(stream); ++index) {
      const AVIndexEntry& sample = *avformat_index_get_entry(stream, index);
      if (std::cmp_greater(sample.pos + sample.size, size)) {
        break;
      }
      found.frames += is_video(*stream) && (sample.flags & AVINDEX_DISCARD_FRAME) == 0 ? 1 : 0;
      if (is_audio(*stream)) {
        found.audio.insert(stream->index);
      }
    }
  }
  return found;
}

}  // namespace

Muxer::Muxer(const StagedFile& file, std::stop_token stop)
    : file_(file),
      stop_(std::move(stop)),
      writing_(file.file(), AvFile::Mode::write, stop_),
      reading_(file.file(), AvFile::Mode::read, stop_) {}

Result<> Muxer::begin(const MuxSetup& setup) {
  const AvLog log;
  AVFormatContext* made = nullptr;
  if (const int status = avformat_alloc_output_context2(&made, nullptr, setup.format, ""); status < 0) {
    return checked(status, log);
  }
  context_.reset(made);
  context_->pb = writing_.get();
  // Each packet would otherwise take a system call of its own.
  context_->flush_packets = 0;
  context_->opaque = reading_.get();
  context_->io_open = [](AVFormatContext* context, AVIOContext** opened, auto... /*request*/) {
    *opened = static_cast<AVIOContext*>(context->opaque);
    return 0;
  };
  context_->io_close2 = [](auto... /*closed*/) { return 0; };
  zero_ = setup.zero;
  written_.resize(setup.tracks.size());
  for (const OutputTrack& track : setup.tracks) {
    if (track.copied) {
      copied_ = {.track = context_->nb_streams};
    }
    track.add_to(*context_);
    if (!setup.track_titles) {
      av_dict_set(&context_->streams[context_->nb_streams - 1]->metadata, "title", nullptr, 0);
    }
  }
  setup.metadata.add_to(*context_, zero_);
  if (setup.metadata.fonts.size() > Bytes{INT_MAX}) {
    return fail(errc::input_unsupported, "the attached fonts are larger than 2 GiB", "/input");
  }
  const int status = with_options(
      setup.options, [&](AVDictionary** entries) { return avformat_write_header(context_.get(), entries); });
  // The header ends with the padding that the fonts are written over.
  avio_flush(writing_.get());
  return checked(status, log).and_then([&] {
    return setup.metadata.fonts.write(file_, Bytes{static_cast<std::uint64_t>(avio_tell(writing_.get()))},
                                      stop_);
  });
}

Result<> Muxer::write(std::size_t track, AVPacket& packet) {
  const AvLog log;
  const auto in_ticks = [&](std::int64_t time) {
    return av_rescale_q(time - zero_.count(), nanosecond, context_->streams[track]->time_base);
  };
  const std::int64_t duration = in_ticks(packet.dts + packet.duration) - in_ticks(packet.dts);
  WrittenTrack& written = written_[track];
  // Two packets may round to the same DTS, which most muxers refuse, so the later one is moved. Audio in
  // Matroska must keep its times, because a tick there is longer than a TrueHD packet, and so must cues that
  // start together.
  const bool may_share_tick = (context_->oformat->flags & AVFMT_TS_NONSTRICT) != 0 &&
                              context_->streams[track]->codecpar->codec_type != AVMEDIA_TYPE_VIDEO;
  packet.dts = written.packets == 0
                   ? in_ticks(packet.dts)
                   : std::max(in_ticks(packet.dts), written.last_dts + (may_share_tick ? 0 : 1));
  packet.pts = std::max(in_ticks(packet.pts), packet.dts);
  packet.duration = duration;
  // The muxer would silently close such a gap, and shift the times of everything after it.
  if (written.packets > 0 && packet.dts - written.last_dts >= INT_MAX && has_sample_tables(*context_)) {
    return fail(errc::unsupported_setting,
                fmt::format("the input has a gap of {:.1f} hours, which is longer than MP4 can hold; write "
                            ".mkv, or trim the input",
                            static_cast<double>(packet.dts - written.last_dts) *
                                av_q2d(context_->streams[track]->time_base) / 3600),
                output_field("path"));
  }
  packet.stream_index = static_cast<int>(track);
  written = {written.packets + 1, packet.dts, written.payload + Bytes{bytes_of(packet).size()}};
  if (copied_ && copied_->track == track) {
    note_copied(packet);
  }
  return checked(av_write_frame(context_.get(), &packet), log);
}

void Muxer::note_copied(AVPacket& packet) {
  CopiedTimes& times = *copied_;
  if (written_[times.track].packets == 1) {
    times.first_dts = packet.dts;
    times.first_pts = packet.pts;
  }
  if ((packet.flags & AV_PKT_FLAG_DISCARD) == 0) {
    times.start = std::min(times.start, packet.pts);
    times.end = std::max(times.end, packet.pts + std::max<std::int64_t>(packet.duration, 1));
    return;
  }
  packet.flags &= ~AV_PKT_FLAG_DISCARD;
  ++times.hidden;
  if (packet.pts > times.start) {
    times.hidden_from = std::min(packet.pts, times.hidden_from.value_or(packet.pts));
  }
}

Result<> Muxer::correct_edit_list() const {
  if (!copied_ || !has_sample_tables(*context_) || is_fragmented_) {
    return {};
  }
  const CopiedTimes& times = *copied_;
  if (times.start > times.end || (times.hidden == 0 && times.start == times.first_pts)) {
    return {};
  }
  return show_only({times.first_dts, times.start, std::min(times.end, times.hidden_from.value_or(times.end)),
                    context_->streams[times.track]->time_base.den},
                   file_);
}

Result<> Muxer::abandon_index_room(Bytes room) {
  const AvLog log;
  const int status = std::min(av_opt_set_int(context_->priv_data, "moov_size", 0, 0),
                              av_opt_set(context_->priv_data, "movflags", "+faststart", 0));
  // The room follows the file's first box, and becomes padding.
  return checked(status, log).and_then([&] {
    return file_.write(big_endian_bytes(room.count(), 4) + "free",
                       Bytes{big_endian(read_at(file_.file(), {}, 4))});
  });
}

Result<Bytes> Muxer::flush() {
  const AvLog log;
  is_fragmented_ = true;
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
  return checked(status, log)
      .and_then([&] { return keep_subtitles_off(); })
      .and_then([&] { return correct_edit_list(); })
      .and_then([&] { return read_back(); });
}

/// If no subtitle track is on by default, the MP4 muxer enables the first all the same.
Result<> Muxer::keep_subtitles_off() const {
  const std::span streams{context_->streams, context_->nb_streams};
  const auto is_on = [](const AVStream* stream) {
    return is_subtitle(*stream) && (stream->disposition & AV_DISPOSITION_DEFAULT) != 0;
  };
  if (!has_sample_tables(*context_) || std::ranges::any_of(streams, is_on) ||
      std::ranges::none_of(streams, [](const AVStream* stream) { return is_subtitle(*stream); })) {
    return {};
  }
  // The flags are written only after all reading, because the source fails once its file has changed.
  std::map<std::uint64_t, char> flags;
  FileSource source{file_.file(), file_.destination().shown_path()};
  const ByteReader file{source, {}};
  mp4::for_each_box(file, mp4::find_box(file, mp4::Box::whole(file), {"moov"}).value_or(mp4::Box{}),
                    [&](const mp4::Box& track) {
                      const auto head = mp4::find_box(file, track, {"tkhd"});
                      const auto handler = mp4::find_box(file, track, {"mdia", "hdlr"});
                      const std::string kind = head && handler ? file.at(handler->body + 8, 4) : "";
                      if (kind == "sbtl" || kind == "text") {
                        constexpr std::uint64_t track_enabled = 1;
                        flags[head->body + 3] =
                            static_cast<char>(file.number_at(head->body + 3, 1) & ~track_enabled);
                      }
                    });
  for (const auto& [offset, byte] : flags) {
    if (Result<> written = file_.write({&byte, 1}, Bytes{offset}); !written) {
      return written;
    }
  }
  return {};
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

Result<> Muxer::read_back() {
  if (container_of(file_.destination().location.text())->is_extract()) {
    context_.reset();
    return check_extract(file_, written_.front().packets, written_.front().payload, stop_);
  }
  std::uint64_t expected_frames = 0;
  std::size_t expected_audio = 0;
  for (std::size_t track = 0; track < written_.size(); ++track) {
    expected_frames += is_video(*context_->streams[track]) ? written_[track].packets : 0;
    expected_audio += is_audio(*context_->streams[track]) && written_[track].packets > 0 ? 1 : 0;
  }
  expected_frames -= copied_ ? copied_->hidden : 0;
  const std::string format = context_->oformat->name;
  const bool by_index = copied_ && has_sample_tables(*context_) && !is_fragmented_;
  // Where a parser finds the packets, it splits a copied pair of fields in two. An edit list is too coarse to
  // hide every frame.
  const bool may_have_more = copied_ && (copied_->hidden > 0 || lists("mpegts h264 hevc", format));
  context_.reset();
  if (expected_frames == 0 && expected_audio == 0) {
    return {};
  }
  const std::string name = file_.destination().shown_path();
  FileSource written{file_.file(), name};
  const Result<FoundTracks> found =
      ContainerReader::open(
          written, name, stop_,
          {InputFormat::of(av_find_input_format(format == "adts" ? "aac" : format.c_str()))})
          .and_then([&](const std::unique_ptr<ContainerReader>& reader) {
            return by_index ? count_samples(*reader) : count_packets(*reader);
          });
  if (!found) {
    return found.error().is(errc::cancelled)
               ? fail(found.error())
               : fail(errc::output_incomplete, "the output cannot be read back: " + found.error().message);
  }
  if (found->frames < expected_frames || (found->frames > expected_frames && !may_have_more) ||
      found->audio.size() != expected_audio) {
    return fail(errc::output_incomplete,
                fmt::format("'{}' has {} video frames and {} audio tracks, and should have {} and {}", name,
                            found->frames, found->audio.size(), expected_frames, expected_audio));
  }
  return {};
}

}  // namespace tidepool::pipeline
