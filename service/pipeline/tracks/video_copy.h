#pragma once

#include <atomic>
#include <queue>

#include "service/pipeline/input/coded/frame_reader.h"
#include "service/pipeline/input/coded/presentation_clock.h"
#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {

/// The most packet data that a copy holds in memory while it looks ahead. The rest waits on the disk.
inline constexpr Bytes copy_lookahead_bytes = mib(1);

/// Writes a video track's packets to one output without decoding them. It begins at a keyframe, leaves out
/// the frames that could not be decoded from the copy, and gives the others the times that a muxer needs.
class VideoCopy final : public TrackSink {
 public:
  struct CopySetup {
    /// The JSON pointer of the setting that asked for the copy.
    std::string field;
    /// The time of the keyframe to begin at, if the job is trimmed at its start.
    std::optional<Time> start;
    Projection projection;
    bool drops_metadata = false;
    /// About how long the copy will be, or zero if that is unknown.
    Time length{};
  };

  /// `source` and `format` must outlive the sink. Of the route's window, only the end counts.
  VideoCopy(const VideoTrack& source, const InputFormat& format, const TrackRoute& route, CopySetup setup);

  [[nodiscard]] Result<> take(const AVStream& stream, const AVPacket& given) override;
  [[nodiscard]] bool passed_trim_end() const override { return state_ == CopyState::ended; }
  [[nodiscard]] Result<> finish(Time input_end) override;
  [[nodiscard]] std::vector<Loss> losses() override;
  [[nodiscard]] std::vector<Warning> warnings() const override;

  /// These two are thread-safe.
  [[nodiscard]] std::uint64_t frames() const { return frames_; }
  /// When the frames that have been read end.
  [[nodiscard]] Time end() const { return end_; }

 private:
  enum class CopyState {
    awaiting_keyframe,
    copying,
    /// The frames are hidden by an edit list, and no frame so far needs them.
    between_edits,
    ended,
  };

  [[nodiscard]] bool is_wanted(const CodedFrame& frame) const;
  [[nodiscard]] bool is_undecodable_lead(const CodedFrame& frame) const;
  [[nodiscard]] bool has_looked_ahead() const;
  [[nodiscard]] bool is_needed_by_later_frames() const;
  [[nodiscard]] Result<> drain(bool all);
  [[nodiscard]] Result<> place(const CodedFrame& frame, Packet packet);
  void note_damage(const CodedFrame& frame);
  /// These three return whether the frame is written.
  [[nodiscard]] bool begins_at(const CodedFrame& frame);
  [[nodiscard]] Result<bool> keeps(const CodedFrame& frame);
  [[nodiscard]] bool keeps_unwanted(const CodedFrame& frame);
  void describe_track(const CodedFrame& keyframe, const AVPacket& packet);
  [[nodiscard]] Time decoding_time_of(const CodedFrame& frame);
  [[nodiscard]] Result<> write(const CodedFrame& frame, Packet packet);

  const VideoTrack& source_;
  const CopySetup setup_;
  const Container& container_;
  const Time until_;
  const bool has_edits_;
  const OutputWriter::Port port_;
  const AVStream* stream_ = nullptr;
  std::optional<CodedFrameReader> reader_;
  PresentationClock clock_;
  /// The packets of the clock's frames, without those that are damaged.
  PacketQueue waiting_;
  /// Once a packet is on the disk, all later ones go there too, until the queue has been emptied.
  bool has_spilled_ = false;
  std::uint64_t taken_ = 0;

  CopyState state_ = CopyState::awaiting_keyframe;
  /// The keyframe at which decoding starts afresh, until the next keyframe.
  std::optional<CodedFrame> entry_;
  /// The earliest frame that is shown, and the latest that is written.
  std::optional<Time> first_shown_;
  Time latest_ = Time::min();
  /// The presentation times that have not yet served as decoding times.
  std::priority_queue<Time, std::vector<Time>, std::greater<>> unused_times_;
  std::optional<Span> last_decoded_;
  /// A hidden frame has been written that comes after shown ones, so no further edit can follow.
  bool wrote_hidden_tail_ = false;
  std::uint64_t packets_ = 0;
  std::uint64_t revealed_ = 0;
  std::atomic<std::uint64_t> frames_ = 0;
  std::atomic<Time> end_{};

  /// The stream's first keyframe is damaged, so the frames that are skipped until the next one are lost.
  bool lost_first_keyframe_ = false;
  std::vector<Loss> losses_;
  std::vector<Loss> incomplete_;
};

}  // namespace tidepool::pipeline
