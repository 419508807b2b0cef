#include "service/pipeline/input/demux/container_reader.h"

#include <algorithm>

#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {

using namespace std::chrono_literals;

Result<std::unique_ptr<ContainerReader>> ContainerReader::open(Source& file, const std::string& name,
                                                               const std::stop_token& stop,
                                                               const ReaderOptions& options) {
  return (options.format != nullptr ? options.format : detect_format(file, name, stop))
      .and_then([&](const InputFormat* format) {
        auto reader = std::make_unique<ContainerReader>(file, *format, name, stop, options.ceiling);
        return reader->open_demuxer().map([&] { return std::move(reader); });
      });
}

ContainerReader::ContainerReader(Source& file, const InputFormat& format, std::string name,
                                 std::stop_token stop, MemoryCeiling ceiling)
    : file_(file),
      format_(format),
      name_(std::move(name)),
      stop_(std::move(stop)),
      ceiling_(std::move(ceiling)),
      header_(read_header(bytes(), format.demuxer)),
      patched_(file, header_.patches),
      transport_(format.is_transport_stream() ? std::make_unique<TransportFilter>(file, damage_) : nullptr),
      // For transport streams and MP4, the filter and the sample tables locate damage more exactly than the
      // demuxer.
      demuxer_(transport_ ? static_cast<Source&>(*transport_) : patched_, format, name_, stop_,
               transport_ ? AvFile::AccessPattern::sequential : AvFile::AccessPattern::random,
               transport_ || format.has_sample_tables() ? nullptr : &damage_) {}

Result<> ContainerReader::open_demuxer() {
  if (header_.error) {
    return fail(*header_.error);
  }
  const TableMemory& tables = header_.tables;
  const AvOptions options{{"ignore_editlist", needs_edit_list_player(header_) ? "1" : "0"}};
  Result<> opened;
  demuxer_.file().limit_reads(ceiling_.room());
  return check_edits(header_)
      .and_then([&] { return ceiling_.check(tables.kept + tables.transient); })
      .and_then(
          [&] { return ceiling_.enforce({}, [&] { opened = demuxer_.open(options); }, tables.transient); })
      .and_then([&] { return ceiling_.check(demuxer_.file().take_rejected_read()); })
      .and_then([&] { return opened; })
      .map([&] { demuxer_.file().limit_reads(Bytes::overflow()); });
}

Result<std::unique_ptr<Demuxer>> ContainerReader::open_second_demuxer(const AvOptions& options) {
  auto demuxer = std::make_unique<Demuxer>(patched_, format_, name_, stop_);
  return demuxer->open(options).map([&] { return std::move(demuxer); });
}

Result<> ContainerReader::analyze() {
  for (const AVStream* stream : streams()) {
    const auto side = [](int length) { return static_cast<std::uint32_t>(std::max(length, 0)); };
    if (auto allowed = is_video(*stream)
                           ? check_size(side(stream->codecpar->width), side(stream->codecpar->height))
                           : Result<>{};
        !allowed) {
      return allowed;
    }
  }
  const DemuxerMemory memory = memory_of(*this);
  Result<> analyzed;
  const auto read_ahead = [&] {
    analyzed = demuxer_.find_stream_info().and_then([&] { return start_players(); }).and_then([&] {
      limit_packets();
      return find_start_of_video();
    });
  };
  // `memory.kept` includes the edit list players' demuxers, which are not open yet.
  const Bytes taken =
      needs_edit_list_player(header_) ? memory.kept / (header_.tracks.size() + 1) : memory.kept;
  return ceiling_.check(memory.probing())
      .and_then([&] { return ceiling_.enforce(taken, read_ahead); })
      .and_then([&] { return analyzed; });
}

Result<> ContainerReader::start_players() {
  for (const AVStream* stream : needs_edit_list_player(header_) ? streams() : streams().first(0)) {
    if (is_video(*stream) || is_audio(*stream) || is_subtitle(*stream)) {
      auto demuxer = open_second_demuxer({{"ignore_editlist", "1"}});
      if (!demuxer) {
        return fail(std::move(demuxer.error()));
      }
      players_.emplace_back(std::move(*demuxer), *stream, header_of(*stream).edits, header_.movie_tick);
    }
  }
  return {};
}

/// Keeps a damaged size field, or a long run without a start code, from becoming one huge packet.
void ContainerReader::limit_packets() {
  if (format_.has_sample_tables()) {
    return;  // The largest sample is known from the tables, and the plan allows for it.
  }
  Bytes picture;
  for (const AVStream* stream : streams()) {
    // The largest raw picture has four components of 16 bits.
    picture = std::max(picture, Bytes{8} * stream->codecpar->width * stream->codecpar->height);
  }
  // The size of H.264 and HEVC is unknown until it is parsed, and any video may change size, so the limit has
  // a generous minimum.
  const Bytes largest = std::max(picture + mib(1), has_video() ? mib(32) : mib(8));
  demuxer_.file().limit_reads(largest, !format_.has(InputFormat::elementary) ? Bytes::overflow()
                                       : has_video()                         ? largest
                                                                             : mib(1));
}

/// Without a decoder, libavformat finds no start time for H.264 in Matroska, and uses another track's. This
/// takes it from the first video packet.
Result<> ContainerReader::find_start_of_video() {
  constexpr std::size_t max_packets = 200;
  for (std::size_t index = 0; index < max_packets && players_.empty() && has_video(); ++index) {
    const Result<AVPacket*> packet = peek(index);
    if (!packet || *packet == nullptr) {
      return packet.map([](const AVPacket* /*none*/) {});
    }
    const AVPacket& first = **packet;
    if (AVStream& stream = *streams()[first.stream_index]; is_video(stream)) {
      stream.start_time =
          first.dts == AV_NOPTS_VALUE && first.pts != AV_NOPTS_VALUE ? first.pts : stream.start_time;
      break;
    }
  }
  return {};
}

void ContainerReader::choose_program(const MediaInfo& input) {
  if (context().nb_programs > 1 && (input.video || !input.audio.empty())) {
    program_ = av_find_program_from_stream(
        &context(), nullptr,
        static_cast<int>(input.video ? input.video->stream : input.audio.front().stream));
  }
  if (program_ != nullptr) {
    for (const unsigned stream : std::span{program_->stream_index, program_->nb_stream_indexes}) {
      program_tracks_.insert(track_of(*streams()[stream]));
    }
  }
}

bool ContainerReader::has_video() const {
  return std::ranges::any_of(streams(), [](const AVStream* stream) { return is_video(*stream); });
}

bool ContainerReader::is_in_program(const AVStream& stream) const {
  return program_ == nullptr || program_tracks_.contains(track_of(stream)) ||
         std::ranges::count(std::span{program_->stream_index, program_->nb_stream_indexes}, stream.index) > 0;
}

int ContainerReader::track_of(const AVStream& stream) const {
  const int first = transport_ ? transport_->programs().first_pid_of(stream.id) : stream.id;
  const auto found =
      first == stream.id ? streams().end() : std::ranges::find(streams(), first, &AVStream::id);
  return found == streams().end() ? stream.index : (*found)->index;
}

const TrackHeader& ContainerReader::header_of(const AVStream& stream) const {
  static const TrackHeader none;
  const auto has_pictures = [](const AVStream* other) {
    return other->codecpar->codec_type == AVMEDIA_TYPE_VIDEO;
  };
  if (!format_.has_sample_tables() && !is_video(stream)) {
    return none;
  }
  const auto found = header_.tracks.find(
      format_.has_sample_tables() ? static_cast<std::uint32_t>(stream.id)
                                  : std::ranges::count_if(streams().first(stream.index), has_pictures));
  return found == header_.tracks.end() ? none : found->second;
}

const EditListPlayer* ContainerReader::player_of(const AVStream& stream) const {
  const auto found = std::ranges::find(players_, stream.index, &EditListPlayer::stream);
  return found == players_.end() ? nullptr : &*found;
}

bool ContainerReader::seek(int stream, Time time) {
  const AvLog log;
  const Time goal = start().value_or(Time{}) + time;
  for (EditListPlayer& player : players_) {
    player.seek(goal);
  }
  const AVRational base = stream < 0 ? AVRational{1, AV_TIME_BASE} : streams()[stream]->time_base;
  if (players_.empty() && start() &&
      av_seek_frame(&context(), stream, av_rescale_q(goal.count(), nanosecond, base), AVSEEK_FLAG_BACKWARD) >=
          0) {
    read_ahead_.clear();
    damage_.clear();
    return true;
  }
  return !players_.empty();
}

Result<bool> ContainerReader::seek_to_byte(std::uint64_t position) {
  read_ahead_.clear();
  damage_.clear();
  return demuxer_.seek_to_byte(transport_ ? transport_->skip_to(Bytes{position})
                                          : static_cast<std::int64_t>(position));
}

std::optional<Time> ContainerReader::start_of_cues_at(Time time) const {
  const auto subtitles =
      std::ranges::find_if(streams(), [](const AVStream* stream) { return is_subtitle(*stream); });
  if (subtitles == streams().end() || !start()) {
    return std::nullopt;
  }
  if (format_.has_sample_tables()) {
    // The cues of an MP4 do not overlap, and a seek takes each track to the sample that is current.
    const bool has_fragments = std::ranges::any_of(
        header_.tracks, [](const auto& track) { return track.second.fragment_samples > 0; });
    return has_fragments || !players_.empty() ? std::nullopt : std::optional{time};
  }
  const AVRational base = (*subtitles)->time_base;
  const std::optional<std::uint64_t> ticks =
      first_matroska_subtitle_at(bytes(), header_,
                                 static_cast<std::uint64_t>(std::max<std::int64_t>(
                                     av_rescale_q((*start() + time).count(), nanosecond, base), 0)));
  const std::optional<Time> first = ticks ? time_of(static_cast<std::int64_t>(*ticks), base) : std::nullopt;
  return first ? std::optional{*first - *start()} : std::nullopt;
}

Result<Packet> ContainerReader::next() {
  return peek(0).map([&](const AVPacket* first) {
    Packet packet;
    if (first != nullptr) {
      packet = std::move(read_ahead_.front());
      read_ahead_.pop_front();
    }
    return packet;
  });
}

Result<AVPacket*> ContainerReader::peek(std::size_t index) {
  while (read_ahead_.size() <= index) {
    Result<Packet> packet = players_.empty() ? demuxer_.read() : play();
    if (!packet || !*packet) {
      return packet.map([](const Packet& none) { return none.get(); });
    }
    last_position_ = std::max(last_position_, (*packet)->pos);
    restore_first_keyframe(**packet);
    read_ahead_.push_back(std::move(*packet));
  }
  return read_ahead_[index].get();
}

/// Returns the packet with the earliest DTS among the players' next packets.
Result<Packet> ContainerReader::play() {
  EditListPlayer* first = nullptr;
  std::optional<Time> earliest;
  for (EditListPlayer& player : players_) {
    const AVStream& stream = *streams()[player.stream()];
    const Result<const AVPacket*> packet = stream.discard == AVDISCARD_ALL ? nullptr : player.peek();
    if (!packet) {
      return fail(packet.error());
    }
    if (*packet != nullptr && (first == nullptr || decoding_time(**packet, stream.time_base) < earliest)) {
      first = &player;
      earliest = decoding_time(**packet, stream.time_base);
    }
  }
  return first == nullptr ? Packet{} : first->take();
}

/// libavformat's parser clears the keyframe flag of a damaged keyframe. This restores the flag of the first
/// one from the index. Otherwise a file with a destroyed start would look like a capture that began between
/// keyframes, and no loss would be reported.
void ContainerReader::restore_first_keyframe(AVPacket& packet) const {
  AVStream* stream = streams()[packet.stream_index];
  if (format_.has(InputFormat::indexed) && is_video(*stream) &&
      avformat_index_get_entries_count(stream) > 0) {
    const AVIndexEntry& first = *avformat_index_get_entry(stream, 0);
    const bool is_first =
        format_.has_sample_tables() ? first.pos == packet.pos : first.timestamp == packet.pts;
    packet.flags |= is_first && (first.flags & AVINDEX_KEYFRAME) != 0 ? AV_PKT_FLAG_KEY : 0;
  }
}

Bytes ContainerReader::position() const {
  return transport_ ? transport_->consumed() : Bytes{static_cast<std::uint64_t>(last_position_)};
}

std::optional<Time> ContainerReader::start() const {
  std::optional<Time> earliest;
  for (const AVStream* stream : streams()) {
    const EditListPlayer* player = player_of(*stream);
    if (const auto time =
            player != nullptr ? player->extent().start : time_of(stream->start_time, stream->time_base);
        time && (is_video(*stream) || is_audio(*stream)) && is_in_program(*stream)) {
      earliest = std::min(*time, earliest.value_or(*time));
    }
  }
  // libavformat gives no start time for a WAV file.
  return !earliest && format_.has(InputFormat::seeks_in_pcm) ? 0ns : earliest;
}

std::optional<Time> ContainerReader::reported_length() const {
  const Time zero = std::max(start().value_or(0ns), 0ns);
  std::optional<Time> edited;
  for (const AVStream* stream : streams()) {
    if (const EditListPlayer* player = player_of(*stream); player != nullptr && !is_subtitle(*stream)) {
      edited = std::max(edited.value_or(0ns), player->extent().end - zero);
    }
  }
  const std::optional<Time> stated = demuxer_.duration();
  if (edited || !stated || format_.has(InputFormat::untimed)) {
    return edited;
  }
  // Some programs write the end time instead of the duration into a Matroska or FLV header.
  const bool is_end = context().duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
                      !format_.has_sample_tables() && zero < *stated;
  return is_end ? *stated - zero : *stated;
}

std::optional<Time> ContainerReader::declared_length() const {
  if (context().duration_estimation_method != AVFMT_DURATION_FROM_STREAM ||
      format_.has(InputFormat::length_from_size) || (format_.is_avi() && !header_.declared_size)) {
    return std::nullopt;
  }
  std::optional<Time> length = reported_length();
  // For a truncated AVI, the demuxer scales the duration down to the file's size but keeps the declared frame
  // count.
  for (const AVStream* stream : streams()) {
    if (format_.is_avi() && is_video(*stream) && length) {
      length = std::max(length, time_of(stream->nb_frames, stream->time_base));
    }
  }
  return length;
}

}  // namespace tidepool::pipeline
