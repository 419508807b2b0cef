#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "service/pipeline/input/reader.h"
#include "service/pipeline/input/timeline.h"
#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {

/// Reads the input once, and hands each packet to the sinks of its track.
class Feeder {
 public:
  /// All must outlive it. The reader has studied the file.
  Feeder(const UniqueFd& file, Reader& reader, const JobPlan& plan, std::stop_token stop);

  void add(std::uint32_t stream, std::unique_ptr<TrackSink> sink);

  /// Blocks until every sink is finished.
  [[nodiscard]] Result<> run();

  /// These two are thread-safe.
  [[nodiscard]] std::uint64_t packets() const { return packets_; }
  /// How far it has read, on the timeline and as a share of the file.
  struct Position {
    Time time;
    double share;
  };
  [[nodiscard]] Position position() const { return {time_, share_}; }

  /// These are for after the run, and the end of the graph. Where the longest usable track ends.
  [[nodiscard]] Time reached() const;
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  struct Outlet {
    int stream;
    std::unique_ptr<TrackSink> sink;
    bool finished = false;
  };

  /// Where in the file a video track's first and last packets are.
  struct Extent {
    std::int64_t first;
    std::int64_t last;
  };

  [[nodiscard]] Result<> skip_to_window();
  /// Goes through the video's packets with a second reader, until `look` says no.
  [[nodiscard]] Result<> scan_video(const std::function<bool(const AVPacket&, Time)>& look);
  [[nodiscard]] Result<> hand_out(AVPacket& packet);
  [[nodiscard]] Result<bool> video_is_over(Time now);
  [[nodiscard]] Result<> check_one_recording() const;
  [[nodiscard]] bool wants_more() const;

  const UniqueFd& file_;
  Reader& reader_;
  const JobPlan& plan_;
  const std::stop_token stop_;
  const std::size_t studied_streams_;
  Timeline timeline_;
  std::vector<Outlet> outlets_;
  /// -1 when no output has video.
  int video_ = -1;
  std::uint64_t video_to_skip_ = 0;
  /// The latest time in the video so far, and in all of it.
  std::optional<Time> video_seen_;
  std::optional<Time> video_end_;
  std::map<int, Extent> videos_;
  Time unused_end_{};
  bool met_new_track_ = false;

  std::atomic<std::uint64_t> packets_ = 0;
  std::atomic<Time> time_{};
  std::atomic<double> share_ = 0;
};

}  // namespace tidepool::pipeline
