#pragma once

#include "service/pipeline/input/losses/loss_detector.h"
#include "service/pipeline/input/packet_source.h"
#include "service/pipeline/input/timeline.h"

namespace tidepool::pipeline {

/// A later place in a file. The clock must not jump between the read position and this place.
struct SeekPoint {
  /// The track whose timestamps or keyframes locate the place, and its time on the timeline.
  int track = -1;
  Time time{};
  /// Where a PES packet of that track starts. Without it, the demuxer finds the keyframe before `time`.
  std::optional<std::uint64_t> position;
  /// How far another track is stored ahead of that one.
  Time skew{};
};

/// Reads a file's packets, puts them on the `InputTimeline`, and finds what is lost between them.
class TimelineReader {
 public:
  /// `reader` has just been opened. `input` is the result of the file's probe, and must outlive this reader.
  [[nodiscard]] static Result<std::unique_ptr<TimelineReader>> create(
      Result<std::unique_ptr<ContainerReader>> reader, const MediaInfo& input);
  /// Public only for `std::make_unique`; call `create` instead.
  TimelineReader(std::unique_ptr<ContainerReader> reader, const MediaInfo& input);

  /// Opens a second reader at the start of the file. Given the same calls, it returns the same packets.
  [[nodiscard]] Result<std::unique_ptr<TimelineReader>> reopen() const {
    return create(reader_->reopen(), input_);
  }

  [[nodiscard]] Result<SourcePacket> next();
  /// Returns false if the demuxer cannot seek there. The losses before the point are forgotten.
  [[nodiscard]] Result<bool> seek(const SeekPoint& point);

  /// The number of packets that `next` has returned.
  [[nodiscard]] std::uint64_t packets() const { return packets_; }
  [[nodiscard]] std::vector<Loss> losses(std::span<const Loss> decoder_losses) const {
    return loss_detector_->losses(ended_, decoder_losses);
  }
  [[nodiscard]] const MediaInfo& input() const { return input_; }
  [[nodiscard]] ContainerReader& container() const { return *reader_; }
  [[nodiscard]] const InputTimeline& timeline() const { return timeline_; }

 private:
  [[nodiscard]] const InputFormat& format() const { return reader_->format(); }
  [[nodiscard]] Result<Packet> read_current_stream();
  [[nodiscard]] Result<> unset_corrupt_timestamps(AVPacket& packet, AVRational base);

  const MediaInfo& input_;
  const std::unique_ptr<ContainerReader> reader_;
  InputTimeline timeline_;
  std::unique_ptr<LossDetector> loss_detector_;
  /// The index of the latest stream of each track.
  std::map<int, int> current_streams_;
  std::map<int, Time> last_valid_dts_;
  /// The streams that have had no timestamp since a seek to a position. Their packets cannot be placed.
  std::set<int> untimed_streams_;
  std::uint64_t packets_ = 0;
  bool ended_ = false;
};

}  // namespace tidepool::pipeline
