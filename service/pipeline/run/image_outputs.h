#pragma once

#include <vector>

#include "service/pipeline/plan/execution_plan.h"
#include "service/pipeline/tracks/images/frame_picker.h"
#include "service/pipeline/tracks/images/image_writer.h"

namespace tidepool::pipeline {

/// The image outputs of one run. It must outlive the graph's streaming threads, and the plan must outlive it.
class ImageOutputs {
 public:
  explicit ImageOutputs(const ExecutionPlan& plan);

  /// A copy of the plan. If the job makes only posters, its trim is narrowed to the part that they need.
  [[nodiscard]] const JobPlan& narrowed_plan() const { return narrowed_plan_; }

  /// Returns the sink for the video's packets. If only pictures are made of them, it decodes no more than
  /// those need. Call it before `add`.
  [[nodiscard]] std::unique_ptr<TrackSink> sink_for(std::unique_ptr<VideoFeed> feed);
  /// Connects the elements of the branch with this index to a writer.
  void add(std::size_t index, std::span<GstElement* const> elements, OutputWriter& writer);

  /// The pictures so far of the output that has the most. Thread-safe.
  [[nodiscard]] std::uint64_t written() const;

  /// Call these three once the stream has ended. The job is the one whose trim and tolerance decide whether
  /// too much of the input was lost.
  [[nodiscard]] Job job_for_losses() const;
  /// Fails if the input is cut short before a poster's time, even if the job allows truncation.
  [[nodiscard]] Result<> check_truncation(std::span<const Loss> losses) const;
  /// Tells each writer how many pictures to expect. Fails if a poster's time is past the end.
  [[nodiscard]] Result<> conclude() const;

 private:
  struct ImageBranch {
    const Rendition& rendition;
    /// An animation has no picker, but counts the frames that its rate has dropped.
    std::unique_ptr<FramePicker> picker;
    std::shared_ptr<const std::atomic<std::uint64_t>> dropped;
    std::unique_ptr<ImageWriter> writer;
  };

  [[nodiscard]] std::optional<Time> first_wanted(Time from) const;
  void stop_if_done() const;

  const ExecutionPlan& plan_;
  JobPlan narrowed_plan_;
  VideoFeed* feed_ = nullptr;
  std::vector<ImageBranch> branches_;
};

}  // namespace tidepool::pipeline
