#include "service/pipeline/input/file_packet_source.h"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>

#include "service/pipeline/input/losses/loss_detector.h"
#include "service/pipeline/input/timeline.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// Fails with `input_truncated` if so many bytes are missing that the job would fail after decoding the rest.
Result<> check_truncation(const ContainerReader& reader) {
  const Bytes size{reader.bytes().size()};
  const Bytes declared = reader.header().declared_size.value_or(size);
  // A job may never lose more than a tenth of its input.
  if (declared - size > declared / 10) {
    return fail(
        errc::input_truncated,
        fmt::format("the input is truncated: it has {} of {} bytes. Set allow_truncated to transcode what "
                    "there is",
                    size.count(), declared.count()),
        "/input");
  }
  return {};
}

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

class FilePacketSource final : public PacketSource {
 public:
  /// `reader` has just been opened. `input` must outlive the source.
  static Result<std::unique_ptr<FilePacketSource>> create(Result<std::unique_ptr<ContainerReader>> reader,
                                                          const MediaInfo& input) {
    return reader.and_then([](const auto& opened) { return opened->analyze(); }).map([&] {
      (*reader)->choose_program(input);
      return std::make_unique<FilePacketSource>(std::move(*reader), input);
    });
  }

  FilePacketSource(std::unique_ptr<ContainerReader> reader, const MediaInfo& input)
      : input_(input),
        reader_(std::move(reader)),
        timeline_(reader_->start(), reader_->format().has(InputFormat::clock_jumps),
                  reader_->declared_length()),
        loss_detector_(LossDetector::create(*reader_)) {}

  [[nodiscard]] const ContainerReader& reader() const { return *reader_; }
  [[nodiscard]] const InputFormat& format() const override { return reader_->format(); }
  [[nodiscard]] const AVFormatContext& context() const override { return reader_->context(); }
  [[nodiscard]] std::optional<Time> start() const override { return reader_->start(); }
  [[nodiscard]] ReadPosition position() const override { return {packets_, fraction_.load()}; }
  [[nodiscard]] std::vector<Loss> losses(std::span<const Loss> decoder_losses) const override {
    return loss_detector_->losses(ended_, decoder_losses);
  }

  Result<> prepare(const ReadScope& scope) override {
    // A frame can be presented up to this much later than a keyframe that follows it in the file.
    constexpr Time max_reordering = 1s;
    const Time goal = scope.from - max_reordering;
    video_track_ = scope.video_track;
    if (goal > 0ns && format().has(InputFormat::indexed) && !scope.subtitles) {
      reader_->seek(video_track_, goal);
    } else if (goal > 0ns && video_track_ >= 0 && !format().has(InputFormat::untimed)) {
      return create(reader_->reopen(), input_).and_then([&](const std::unique_ptr<FilePacketSource>& second) {
        return count_video_to_skip(*second, goal);
      });
    }
    return {};
  }

  Result<SourcePacket> next() override {
    Result<SourcePacket> read = read_onto_timeline();
    for (; read && read->packet; read = read_onto_timeline()) {
      note_position(*read->stream, *read->packet);
      if (!skip_video(*read->packet)) {
        return read;
      }
    }
    if (read && video_track_is_replaced()) {
      return fail(
          errc::input_unsupported,
          "another video track takes over midway, as where two unlike recordings are joined; transcode "
          "them apart",
          "/input");
    }
    return read;
  }

 private:
  /// The file positions of a video track's first and last packets.
  struct TrackExtent {
    std::int64_t first;
    std::int64_t last;
  };

  /// Drops the packets of a stream that a later stream has replaced. At the end of the file, the old stream's
  /// parser flushes the fragments that it still holds.
  Result<Packet> read_current_stream() {
    while (true) {
      Result<Packet> packet = reader_->next();
      if (!packet || !*packet) {
        return packet;
      }
      const int index = (*packet)->stream_index;
      int& current = current_streams_[reader_->track_of(*streams()[index])];
      if (current <= index) {
        current = index;
        return packet;
      }
    }
  }

  /// Timestamps can be corrupted in transmission. This reads ahead to distinguish that from a real jump.
  Result<> unset_corrupt_timestamps(AVPacket& packet, AVRational base) {
    // A timestamp that is further than this from its neighbours is either corrupt or a jump.
    static constexpr Time max_timestamp_error = 500ms;
    const std::optional<Time> decoded = decoding_time(packet, base);
    if (!decoded) {
      return {};
    }
    const Time last = last_valid_dts_.try_emplace(packet.stream_index, *decoded).first->second;
    const Time shown = time_of(packet.pts, base).value_or(*decoded);
    const auto far_apart = [](Time a, Time b) { return std::chrono::abs(a - b) > max_timestamp_error; };
    const auto time_in = [&](const AVPacket* later) {
      return decoding_time(*later, base).value_or(*decoded);
    };
    const auto run = far_apart(last, *decoded) || far_apart(shown, *decoded) ? look_ahead(*reader_, packet)
                                                                             : std::vector{&packet};
    return run.map([&](const std::vector<AVPacket*>& packets) {
      // A jump that a second jump soon reverses was a corrupt timestamp.
      const auto undone = std::ranges::adjacent_find(packets, far_apart, time_in);
      if (far_apart(last, *decoded) && undone != packets.end() && time_in(undone[1]) > last &&
          std::chrono::abs(time_in(undone[1]) - last - (time_in(*undone) - *decoded)) <=
              max_timestamp_error) {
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

  Result<SourcePacket> read_onto_timeline() {
    Result<Packet> read = read_current_stream();
    if (!read || !*read) {
      ended_ = read.has_value();
      return read.map([](const Packet& /*none*/) { return SourcePacket{}; });
    }
    AVPacket& packet = **read;
    const AVStream& stream = *streams()[packet.stream_index];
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

  /// Without a seek, the video before `goal` can still go undecoded. This reads a `second` source on the same
  /// file to count the video packets before the last keyframe at or before `goal`.
  Result<> count_video_to_skip(FilePacketSource& second, Time goal) {
    std::uint64_t seen = 0;
    Result<SourcePacket> read = second.read_onto_timeline();
    for (; read && read->packet; read = second.read_onto_timeline()) {
      const AVPacket& packet = *read->packet;
      ++packets_;
      if (packet.stream_index != video_track_) {
        continue;
      }
      const std::optional<Time> time =
          (packet.flags & AV_PKT_FLAG_DISCARD) == 0 ? presentation_time(packet) : std::nullopt;
      if (time > goal) {
        break;
      }
      video_to_skip_ = time && (packet.flags & AV_PKT_FLAG_KEY) != 0 ? seen : video_to_skip_;
      ++seen;
    }
    return read.map([](const SourcePacket& /*last*/) {});
  }

  /// Returns whether to skip the packet. New extradata in skipped packets is moved to the first that is kept.
  bool skip_video(AVPacket& packet) {
    if (packet.stream_index != video_track_ || (video_to_skip_ == 0 && skipped_extradata_.empty())) {
      return false;
    }
    const std::string_view extradata = side_data_of(packet, AV_PKT_DATA_NEW_EXTRADATA);
    if (video_to_skip_ > 0) {
      --video_to_skip_;
      skipped_extradata_ = extradata.empty() ? skipped_extradata_ : extradata;
      return true;
    }
    if (extradata.empty()) {
      add_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, skipped_extradata_);
    }
    skipped_extradata_.clear();
    return false;
  }

  void note_position(const AVStream& stream, const AVPacket& packet) {
    ++packets_;
    fraction_ = static_cast<double>(reader_->position().count()) / static_cast<double>(input_.size.count());
    if (is_video(stream) && packet.pos >= 0) {
      const TrackExtent first{packet.pos, packet.pos};
      video_extents_.try_emplace(packet.stream_index, first).first->second.last = packet.pos;
    }
  }

  /// Whether another video track lies wholly before or after the decoded one, whose output would then lack a
  /// part.
  [[nodiscard]] bool video_track_is_replaced() const {
    const auto used = video_extents_.find(video_track_);
    return used != video_extents_.end() && format().has(InputFormat::clock_jumps) &&
           std::ranges::any_of(video_extents_, [&](const auto& entry) {
             const TrackExtent& other = entry.second;
             return other.last > other.first &&
                    (other.first > used->second.last || other.last < used->second.first);
           });
  }

  const MediaInfo& input_;
  const std::unique_ptr<ContainerReader> reader_;
  InputTimeline timeline_;
  const std::unique_ptr<LossDetector> loss_detector_;
  /// The index of the latest stream of each track.
  std::map<int, int> current_streams_;
  std::map<int, Time> last_valid_dts_;
  std::map<int, TrackExtent> video_extents_;
  int video_track_ = -1;
  std::uint64_t video_to_skip_ = 0;
  std::string skipped_extradata_;
  bool ended_ = false;
  std::atomic<std::uint64_t> packets_ = 0;
  std::atomic<double> fraction_ = 0;
};

}  // namespace

Result<std::unique_ptr<PacketSource>> open_file_packets(Source& file, const std::string& name,
                                                        const MediaInfo& input, bool allow_truncated,
                                                        const std::stop_token& stop) {
  return FilePacketSource::create(ContainerReader::open(file, name, stop, {}), input)
      .and_then([&](std::unique_ptr<FilePacketSource> source) {
        return (allow_truncated ? Result<>{} : check_truncation(source->reader()))
            .map([&]() -> std::unique_ptr<PacketSource> { return std::move(source); });
      });
}

}  // namespace tidepool::pipeline
