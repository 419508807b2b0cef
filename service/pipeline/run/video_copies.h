#pragma once

#include <deque>

#include "service/pipeline/plan/execution_plan.h"
#include "service/pipeline/run/feeder.h"
#include "service/pipeline/storage/source.h"
#include "service/pipeline/tracks/video_copy.h"

namespace tidepool::pipeline {

/// The videos that one run copies, and the keyframe that their outputs start at if the job is trimmed.
class VideoCopies {
 public:
  /// The plan must outlive this.
  explicit VideoCopies(const ExecutionPlan& plan) : plan_(plan) {}

  /// Finds that keyframe. Call it first, and before the input is opened for the run, so that the two readers
  /// are never in memory together.
  [[nodiscard]] Result<> find_start(Source& input, const std::string& name, const std::stop_token& stop);

  /// The trim of all tracks of an output.
  [[nodiscard]] Trim trim_of(const OutputWriter& writer) const;
  /// The part of the input that any output takes.
  [[nodiscard]] Trim widest_trim() const;

  /// Gives the feeder the copies that it lacks, up to the encoded rendition at `before` if there is one. The
  /// tracks of a ladder then have the job's order.
  void add(const PacketSource& packets, Feeder& feeder, std::deque<OutputWriter>& writers,
           const std::optional<OutputIndex>& before = {});

  [[nodiscard]] bool empty() const { return sinks_.empty(); }
  /// How far the copies have come. Thread-safe.
  [[nodiscard]] OutputWriter::TrackProgress progress() const;

  /// Call these once the feeder has ended.
  [[nodiscard]] Result<> check_frames() const;
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  const ExecutionPlan& plan_;
  std::optional<Time> keyframe_;
  /// The feeder owns them.
  std::vector<const VideoCopy*> sinks_;
};

}  // namespace tidepool::pipeline
