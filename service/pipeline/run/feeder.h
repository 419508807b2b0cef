#pragma once

#include <atomic>
#include <map>

#include "service/pipeline/input/packet_source.h"
#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {

/// Reads the input once, and hands each packet to the sinks of its track.
class Feeder {
 public:
  /// The arguments must outlive the feeder, and the reader must already have probed the streams.
  Feeder(Source& file, Reader& reader, const JobPlan& plan, std::stop_token stop);

  void add(std::uint32_t stream, std::unique_ptr<TrackSink> sink);

  /// Blocks until every sink is finished.
  [[nodiscard]] Result<> run();

  /// `packets` and `position` may be called from any thread.
  [[nodiscard]] std::uint64_t packets() const { return packets_; }
  /// How far the feeder has read, as a time and as a share of the file.
  struct Position {
    Time time;
    double share;
  };
  [[nodiscard]] Position position() const { return {time_, share_}; }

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

  /// The byte offsets of a video track's first and last packets.
  struct Extent {
    std::int64_t first;
    std::int64_t last;
  };

  [[nodiscard]] Result<> skip_to_window();
  /// Opens a second reader, and counts the video packets before the last keyframe at or before `goal`.
  [[nodiscard]] Result<std::uint64_t> packets_before(Time goal);
  void note(const AVStream& stream, const AVPacket& packet);
  [[nodiscard]] bool skips(AVPacket& packet);
  [[nodiscard]] Result<> dispatch(const AVStream& stream, AVPacket& packet);
  [[nodiscard]] Result<> check_one_recording() const;

  Source& file_;
  Reader& reader_;
  const JobPlan& plan_;
  const std::stop_token stop_;
  const std::size_t studied_streams_;
  PacketSource source_;
  std::vector<Consumer> consumers_;
  /// The index of the video stream, or -1 when no output has video.
  int video_ = -1;
  std::uint64_t video_to_skip_ = 0;
  /// The last decoder configuration record in the packets that were skipped.
  std::string skipped_record_;
  std::map<int, Extent> videos_;
  Time end_{};
  bool met_new_track_ = false;

  std::atomic<std::uint64_t> packets_ = 0;
  std::atomic<Time> time_{};
  std::atomic<double> share_ = 0;
};

}  // namespace tidepool::pipeline
