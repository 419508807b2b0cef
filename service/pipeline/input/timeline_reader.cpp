#include "service/pipeline/input/timeline_reader.h"

#include <algorithm>

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// Returns the packet, and the next few packets of its stream that have a timestamp.
Result<std::vector<AVPacket*>> look_ahead(ContainerReader& reader, AVPacket& packet) {
  // One PES timestamp can apply to up to this many audio frames.
  constexpr std::size_t max_run = 40;
  constexpr Bytes max_ahead = mib(4);
  std::vector run{&packet};
  Bytes ahead;
  for (std::size_t index = 0; run.size() < max_run && ahead < max_ahead; ++index) {
    const Result<AVPacket*> peeked = reader.peek(index);
    if (!peeked || *peeked == nullptr) {
      return peeked.map([&](const AVPacket* /*none*/) { return run; });
    }
    AVPacket& later = **peeked;
    ahead += Bytes{static_cast<std::uint64_t>(later.size)} + kib(1);
    if (later.stream_index == packet.stream_index &&
        (later.pts != AV_NOPTS_VALUE || later.dts != AV_NOPTS_VALUE)) {
      run.push_back(&later);
    }
  }
  return run;
}

}  // namespace

Result<std::unique_ptr<TimelineReader>> TimelineReader::create(
    Result<std::unique_ptr<ContainerReader>> reader, const MediaInfo& input) {
  return reader.and_then([](const auto& opened) { return opened->analyze(); }).map([&] {
    (*reader)->choose_program(input);
    return std::make_unique<TimelineReader>(std::move(*reader), input);
  });
}

TimelineReader::TimelineReader(std::unique_ptr<ContainerReader> reader, const MediaInfo& input)
    : input_(input),
      reader_(std::move(reader)),
      timeline_(reader_->start(), format().has(InputFormat::clock_jumps), reader_->declared_length()),
      loss_detector_(LossDetector::create(*reader_)) {}

/// Drops the packets of a stream that a later stream has replaced. At the end of the file, the old stream's
/// parser flushes the fragments that it still holds.
Result<Packet> TimelineReader::read_current_stream() {
  while (true) {
    Result<Packet> packet = reader_->next();
    if (!packet || !*packet) {
      return packet;
    }
    const int index = (*packet)->stream_index;
    int& current = current_streams_[reader_->track_of(*reader_->streams()[index])];
    if ((*packet)->pts != AV_NOPTS_VALUE || (*packet)->dts != AV_NOPTS_VALUE) {
      untimed_streams_.erase(index);
    }
    if (current <= index && !untimed_streams_.contains(index)) {
      current = index;
      return packet;
    }
  }
}

/// Timestamps can be corrupted in transmission. This reads ahead to distinguish that from a real jump.
Result<> TimelineReader::unset_corrupt_timestamps(AVPacket& packet, AVRational base) {
  // A timestamp that is further than this from its neighbours is either corrupt or a jump.
  static constexpr Time max_timestamp_error = 500ms;
  const std::optional<Time> decoded = decoding_time(packet, base);
  if (!decoded) {
    return {};
  }
  const Time last = last_valid_dts_.try_emplace(packet.stream_index, *decoded).first->second;
  const Time shown = time_of(packet.pts, base).value_or(*decoded);
  const auto far_apart = [](Time a, Time b) { return std::chrono::abs(a - b) > max_timestamp_error; };
  const auto time_in = [&](const AVPacket* later) { return decoding_time(*later, base).value_or(*decoded); };
  const auto run = far_apart(last, *decoded) || far_apart(shown, *decoded) ? look_ahead(*reader_, packet)
                                                                           : std::vector{&packet};
  return run.map([&](const std::vector<AVPacket*>& packets) {
    // A jump that a second jump soon reverses was a corrupt timestamp.
    const auto undone = std::ranges::adjacent_find(packets, far_apart, time_in);
    if (far_apart(last, *decoded) && undone != packets.end() && time_in(undone[1]) > last &&
        std::chrono::abs(time_in(undone[1]) - last - (time_in(*undone) - *decoded)) <= max_timestamp_error) {
      std::for_each(packets.begin(), undone + 1,
                    [](AVPacket* damaged) { damaged->pts = damaged->dts = AV_NOPTS_VALUE; });
      return;
    }
    last_valid_dts_[packet.stream_index] = *decoded;
    // A PTS is corrupt if it is before the DTS, or long after the DTS of the packets that follow.
    constexpr Time allowance_near_end = 10s;
    const Time latest = time_in(std::ranges::max(packets, {}, time_in)) +
                        (packets.size() > 8 ? max_timestamp_error : allowance_near_end);
    if (shown < *decoded - max_timestamp_error || shown > latest) {
      packet.pts = AV_NOPTS_VALUE;
    }
  });
}

Result<SourcePacket> TimelineReader::next() {
  Result<Packet> read = read_current_stream();
  if (!read || !*read) {
    ended_ = read.has_value();
    return read.map([](const Packet& /*none*/) { return SourcePacket{}; });
  }
  ++packets_;
  AVPacket& packet = **read;
  const AVStream& stream = *reader_->streams()[packet.stream_index];
  const bool in_program = reader_->is_in_program(stream);
  const bool continuous = in_program && (is_video(stream) || is_audio(stream));
  if (!in_program) {
    packet.pts = packet.dts = AV_NOPTS_VALUE;
  }
  const bool may_be_corrupt = continuous && format().has(InputFormat::clock_jumps);
  return (may_be_corrupt ? unset_corrupt_timestamps(packet, stream.time_base) : Result<>{}).map([&] {
    packet.stream_index = reader_->track_of(stream);
    if (const Time lost = continuous ? loss_detector_->take(stream, packet) : 0ns; lost > 0ns) {
      timeline_.bridge(packet.stream_index, lost);
    }
    packet.flags |= timeline_.place(packet, stream.time_base, continuous) ? discontinuity_flag : 0;
    if (continuous) {
      loss_detector_->note_placed(packet);
    }
    return SourcePacket{std::move(*read), &stream};
  });
}

Result<bool> TimelineReader::seek(const SeekPoint& point) {
  loss_detector_ = LossDetector::create(*reader_);
  last_valid_dts_.clear();
  if (!point.position) {
    // A seek that fails to read the file leaves that error for the next packet.
    return reader_->seek(point.track, point.time)
               ? Result<bool>{true}
               : reader_->peek(0).map([](const AVPacket* /*next*/) { return false; });
  }
  for (const AVStream* stream : reader_->streams()) {
    untimed_streams_.insert(stream->index);
  }
  timeline_.skip_to(point.time + point.skew);
  return reader_->seek_to_byte(*point.position);
}

}  // namespace tidepool::pipeline
