#pragma once

#include <chrono>
#include <optional>

#include <gst/gst.h>

#include "pool/growth.h"

namespace tidepool::gst {

struct DownstreamSample {
  Downstream downstream = Downstream::paused;
  /// The most frames that are queued on any one branch, not counting those below a queue's minimum threshold.
  std::uint64_t queued = 0;
  /// An idle branch ends in an appsink, so the application may be holding the frames.
  bool application_holds = false;
};

/// Samples what the stages that hold an element's frames are doing. Call it on the producer's thread, or on
/// the element's before it pushes. A stage that has no queue between it and that thread is then certainly
/// idle.
[[nodiscard]] DownstreamSample observe_downstream(GstElement* element);

/// Returns the longest latency of any sink in the element's pipeline, which is how long a live frame may wait
/// for the clock or for another track. Empty if the element's source is not live.
[[nodiscard]] std::optional<std::chrono::nanoseconds> live_latency(GstElement* element);

/// Observes the pipeline during one wait for a frame, on the producer's thread. Time spent paused does not
/// count.
class StallObserver {
 public:
  /// `element` is null if it has been destroyed.
  [[nodiscard]] GrowthPolicy::ProducerWait observe(GstElement* element);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  Clock::time_point changed_ = start_;
  std::optional<Downstream> seen_;
  /// The members below are measured only once a wait has become long, because measuring takes longer than
  /// most waits.
  std::optional<bool> multiple_tracks_;
  Clock::time_point measured_since_;
  std::chrono::nanoseconds processor_time_{};
};

}  // namespace tidepool::gst
