#pragma once

#include <functional>

#include "service/pipeline/input/seek/read_plan.h"

namespace tidepool::pipeline {

/// Reads a file up to a goal with a reader of its own, and records that as a `ReadPlan`. It checks that each
/// seek leads to what reading through would have given. The reference track is the one that is sought.
class TrialRead {
 public:
  struct TrialGoal {
    /// All packets from this time on are needed.
    Time time{};
    /// Decoding may also start at a keyframe up to this later time, if it is sure to be shown by then.
    Time latest_keyframe{};
    int reference_track = -1;
    /// The reference track is video that is decoded or copied, so it must have a keyframe by the goal.
    bool needs_keyframe = false;
  };

  /// `movement` is incremented for each packet, and must outlive the trial.
  TrialRead(std::unique_ptr<TimelineReader> reader, const TrialGoal& goal,
            std::atomic<std::uint64_t>& movement)
      : reader_(std::move(reader)), goal_(goal), movement_(movement) {}

  /// Reads while `goes_on` returns true, unless the trial ends first.
  [[nodiscard]] Result<> read_while(const std::function<bool()>& goes_on);
  [[nodiscard]] Result<> seek(const SeekPoint& point);

  /// Whether the goal or the end of the file is reached, or a seek has gone wrong.
  [[nodiscard]] bool has_ended() const { return reached_goal_ || went_wrong_; }
  /// Whether the plan reads all that the goal needs. Call it once the trial has ended.
  [[nodiscard]] bool has_succeeded() const;
  [[nodiscard]] const ReadPlan& plan() const { return plan_; }
  [[nodiscard]] std::uint64_t packets_read() const { return reader_->packets(); }

  /// Whether all tracks have followed the last jump of the clock, so that a seek would not hide it from one.
  [[nodiscard]] bool may_seek() const;
  /// The reference track's decoding time on the timeline, and about where it is in the file.
  [[nodiscard]] Time time() const { return time_.value_or(Time{}); }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  [[nodiscard]] Time clock_offset() const { return reader_->timeline().offset().value_or(Time{}); }

  /// The following are measured on the packets so far. This is the most that a track is stored ahead of the
  /// reference track.
  [[nodiscard]] Time skew() const;
  [[nodiscard]] std::optional<Time> longest_gop() const { return longest_gop_; }
  /// The average distance from a random byte of the reference track to the end of its frame.
  [[nodiscard]] double bytes_to_next_frame() const { return squared_bytes_ / std::max(bytes_, 1.0) / 2; }

 private:
  /// A track's first time since the last seek, and the time of the reference track at that packet.
  struct TrackStart {
    Time own;
    Time reference;
  };

  void take_reference(const AVStream& stream, const AVPacket& packet);
  void take_time(int track, Time time);
  [[nodiscard]] bool has_start_of_audio(int track) const;

  const std::unique_ptr<TimelineReader> reader_;
  const TrialGoal goal_;
  std::atomic<std::uint64_t>& movement_;
  ReadPlan plan_;
  bool reached_goal_ = false;
  bool went_wrong_ = false;

  std::optional<Time> time_;
  std::uint64_t position_ = 0;
  /// The reference track's time at the start, the last seek or the last jump.
  std::optional<Time> steady_since_;
  std::map<int, Time> skews_;
  std::map<int, TrackStart> starts_;
  /// These count the packets of the reference track.
  std::uint64_t packets_ = 0;
  std::uint64_t first_usable_packet_ = 0;
  bool has_keyframe_ = false;
  /// The last seek may have passed over new parameter sets, and no keyframe has repeated them since.
  bool lacks_parameter_sets_ = false;
  std::optional<Time> last_keyframe_;
  std::optional<Time> longest_gop_;
  double bytes_ = 0;
  double squared_bytes_ = 0;
};

}  // namespace tidepool::pipeline
