#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include <gst/gst.h>

#include "service/pipeline/plan/execution_plan.h"
#include "service/pipeline/run/job_reservation.h"

namespace tidepool::pipeline {

/// Plans a job again when its video changes size, bit depth or interlacing midway, and blocks the stream
/// until the reservation covers the new plan. It posts waits and failures on the bus. It must outlive the
/// streaming threads.
class Replanner {
 public:
  Replanner(const ExecutionPlan& plan, JobReservation& reservation, std::chrono::milliseconds wait_timeout)
      : plan_(plan), reservation_(reservation), wait_timeout_(wait_timeout) {}

  void watch(GstElement* decoder);
  /// Ends a wait. Call it before the pipeline is stopped, which waits for the streaming thread.
  void cancel() { stop_.request_stop(); }
  /// Whether the video has changed its format.
  [[nodiscard]] bool has_replanned() const { return replanned_; }

 private:
  struct VideoFormat {
    int width = 0;
    int height = 0;
    unsigned bit_depth = 0;
    bool interlaced = false;

    bool operator==(const VideoFormat&) const = default;
  };

  /// The last format on one of the decoder's pads.
  struct PadState {
    std::optional<VideoFormat> last;
    bool changed = false;
  };

  [[nodiscard]] bool may_pass(GstElement* decoder, GstPad* pad, const GstPadProbeInfo& info, PadState& state);
  /// `coded` is the first frame of the new format, or null.
  [[nodiscard]] Result<> reserve_for_format(GstElement* decoder, VideoFormat format, GstBuffer* coded);

  const ExecutionPlan& plan_;
  JobReservation& reservation_;
  const std::chrono::milliseconds wait_timeout_;
  std::stop_source stop_;
  std::atomic<bool> refused_ = false;
  std::atomic<bool> replanned_ = false;
  /// A decoder's two pads may be on different threads.
  std::mutex mutex_;
  VideoFormat planned_;
};

}  // namespace tidepool::pipeline
