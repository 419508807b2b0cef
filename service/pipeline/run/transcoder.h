#pragma once

#include <deque>
#include <thread>

#include "service/pipeline/drawing/drawings.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/plan/execution_plan.h"
#include "service/pipeline/run/feeder.h"
#include "service/pipeline/run/image_outputs.h"
#include "service/pipeline/run/loudness_passes.h"
#include "service/pipeline/run/video_copies.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/root.h"
#include "service/pipeline/tracks/video_feed.h"

namespace tidepool::pipeline {

/// Carries out a plan, from the input to the writers. Video goes through a GStreamer pipeline. Audio and
/// subtitles are converted on the thread that reads the input.
class Transcoder {
 public:
  /// There is one writer for each output. The plan and the writers must outlive the transcoder.
  [[nodiscard]] static Result<std::unique_ptr<Transcoder>> create(const ExecutionPlan& plan, const Root& root,
                                                                  std::deque<OutputWriter>& writers,
                                                                  Budget budget, const std::stop_token& stop);
  /// This is public only for `std::make_unique`; use `create`.
  Transcoder(const ExecutionPlan& plan, std::shared_ptr<Source> input, const std::stop_token& stop);
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder();

  /// The result is null if the job has no video.
  [[nodiscard]] GstElement* video_decoder() const { return video_decoder_; }

  void start();
  /// The next error or warning. The result is null if none comes in time, or if the feeder or the pipeline
  /// has just ended.
  [[nodiscard]] gst::Owned<GstMessage> next_message(std::chrono::milliseconds timeout);
  [[nodiscard]] bool ended() const { return pending_eos_ == 0; }

  /// A counter that changes whenever data moves anywhere.
  [[nodiscard]] std::uint64_t movement() const;
  /// The progress of the slowest encoder. Its fraction may go back a little.
  [[nodiscard]] Progress progress() const;

  /// Call this once the transcoder has ended. It tells each writer how many frames to expect, and returns the
  /// run's warnings. It fails if the input has changed, or if too much of it is lost.
  [[nodiscard]] Result<std::vector<Warning>> conclude();

 private:
  [[nodiscard]] Result<> open_input_file();
  [[nodiscard]] Result<> add_video(std::deque<OutputWriter>& writers);
  [[nodiscard]] Result<> add_other_tracks(std::deque<OutputWriter>& writers);
  void add_metadata(std::deque<OutputWriter>& writers) const;
  [[nodiscard]] TrackRoute route(std::uint32_t stream, OutputWriter& writer) const;
  [[nodiscard]] Result<> check_frames() const;
  [[nodiscard]] std::vector<Loss> losses() const;

  const ExecutionPlan& plan_;
  const Location location_;
  const std::shared_ptr<Source> input_;
  std::stop_source stop_;
  const std::stop_callback<std::function<void()>> forward_stop_;
  ImageOutputs images_{plan_};
  LoudnessPasses loudness_{plan_, *input_, stop_.get_token()};
  std::unique_ptr<PacketSource> packets_;
  std::optional<Feeder> feeder_;
  VideoCopies copies_{plan_};
  VideoFeed* video_ = nullptr;
  GstElement* video_decoder_ = nullptr;
  std::vector<OutputWriter::Port> videos_;
  /// For each of `videos_`, the frames that its `max_frame_rate` has dropped.
  std::vector<std::shared_ptr<const std::atomic<std::uint64_t>>> dropped_frames_;
  /// The feeder and the pipeline each post an end-of-stream message on the bus.
  int pending_eos_ = 1;
  /// The video decoder's own warning of damage. It is used only if counting the frames found no loss.
  std::optional<Warning> decoder_warning_;
  std::optional<Drawings> drawings_;
  Graph graph_;
  std::thread thread_;
};

}  // namespace tidepool::pipeline
