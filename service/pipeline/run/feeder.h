#pragma once

#include <algorithm>
#include <atomic>

#include "service/pipeline/input/packet_source.h"
#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {

/// Reads the input once, and hands each packet to the sinks of its track.
class Feeder {
 public:
  /// The source and the plan must outlive the feeder.
  Feeder(PacketSource& source, const JobPlan& plan, std::stop_token stop);

  void add(std::uint32_t stream, std::unique_ptr<TrackSink> sink);

  /// Makes the reading begin by `time`, if that is before the trim's start.
  void read_from(Time time) { from_ = std::min(from_, time); }

  /// Blocks until every sink is finished.
  [[nodiscard]] Result<> run();

  /// The time of the last packet that was read. Thread-safe.
  [[nodiscard]] Time time() const { return time_; }

  /// The end time of the video and audio that were read. Call this, `losses` and `warnings` only after the
  /// pipeline has ended.
  [[nodiscard]] Time end() const { return end_; }
  /// What is missing from the tracks that have a sink.
  [[nodiscard]] std::vector<Loss> losses() const;
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  struct Consumer {
    int stream;
    bool subtitles;
    std::unique_ptr<TrackSink> sink;
    bool finished = false;
  };

  void note(const AVStream& stream, const AVPacket& packet);
  [[nodiscard]] Result<> dispatch(const AVStream& stream, AVPacket& packet);

  PacketSource& source_;
  const JobPlan& plan_;
  const std::stop_token stop_;
  const std::size_t initial_streams_;
  Time from_;
  std::vector<Consumer> consumers_;
  /// The index of the video stream, or -1 when no output has video.
  int video_ = -1;
  Time end_{};
  bool met_new_track_ = false;
  std::atomic<Time> time_{};
};

}  // namespace tidepool::pipeline
