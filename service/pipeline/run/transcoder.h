#pragma once

#include <deque>
#include <thread>

#include "service/pipeline/graph/graph.h"
#include "service/pipeline/plan/blueprint.h"
#include "service/pipeline/run/feeder.h"
#include "service/pipeline/tracks/video_feed.h"

namespace tidepool::pipeline {

/// The running form of a blueprint, from the input file to the writers. Video goes through a graph; sound
/// and subtitles are dealt with on the thread that reads the file.
class Transcoder {
 public:
  /// The plan, and the writers, one for each output, must outlive it.
  [[nodiscard]] static Result<std::unique_ptr<Transcoder>> create(const Blueprint& blueprint,
                                                                  const Root& root,
                                                                  std::deque<Writer>& writers, Budget budget,
                                                                  const std::stop_token& stop);
  /// Use `create`.
  Transcoder(const JobPlan& plan, std::shared_ptr<Source> input, const std::stop_token& stop);
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder();

  /// Null without video.
  [[nodiscard]] GstElement* video_decoder() const { return video_decoder_; }

  void start();
  /// The next error or warning; null when there is none in time, or when a part of the work has ended.
  [[nodiscard]] gst::Owned<GstMessage> next_message(std::chrono::milliseconds timeout);
  [[nodiscard]] bool ended() const { return ends_due_ == 0; }

  /// A count that changes whenever data moves anywhere.
  [[nodiscard]] std::uint64_t movement() const;
  /// The frames that every encoder has put out, the time written, and a share that may go back a little.
  [[nodiscard]] Progress progress() const;

  struct Outcome {
    /// What each video of each output should now hold.
    std::uint64_t frames = 0;
    std::vector<Warning> warnings;
  };

  /// Once it has ended: fails if the input has changed, or if too much of it is lost.
  [[nodiscard]] Result<Outcome> conclude();

 private:
  [[nodiscard]] Result<> open_input_file();
  [[nodiscard]] Result<> add_video(const Blueprint& blueprint, std::deque<Writer>& writers);
  [[nodiscard]] Result<> add_other_tracks(std::deque<Writer>& writers);
  void add_labels(const Selection& selection, std::deque<Writer>& writers) const;
  [[nodiscard]] Route route(std::uint32_t stream, Writer& writer) const;
  [[nodiscard]] Result<> check_frames() const;
  [[nodiscard]] std::vector<Loss> losses() const;

  const JobPlan& plan_;
  const std::shared_ptr<Source> input_;
  std::stop_source stop_;
  const std::stop_callback<std::function<void()>> pass_on_stop_;
  std::unique_ptr<Reader> reader_;
  std::optional<Feeder> feeder_;
  VideoFeed* video_ = nullptr;
  GstElement* video_decoder_ = nullptr;
  std::vector<Writer::Port> videos_;
  /// The feeder and the graph each tell of their end on the bus.
  int ends_due_ = 1;
  /// The video decoder's own warning of damage, which the account of the frames usually says better.
  std::optional<Warning> decoder_warning_;
  Graph graph_;
  std::thread thread_;
};

}  // namespace tidepool::pipeline
