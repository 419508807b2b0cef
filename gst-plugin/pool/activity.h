#pragma once

#include <chrono>
#include <optional>

#include <gst/gst.h>

#include "pool/growth.h"

namespace tidepool::gst {

struct Sighting {
  Downstream downstream = Downstream::paused;
  /// The frames that wait in queues, beyond their thresholds, on the branch that has the most.
  std::uint64_t queued = 0;
  bool application_holds = false;
};

/// What the holders of an element's frames are doing at this instant. Call it from the producer's thread, or
/// from the element's before it pushes: a stage with no queue between it and that thread is then idle for
/// certain.
[[nodiscard]] Sighting observe_downstream(GstElement* element);

/// How long a frame of a live source may wait for the clock or for another track: the longest latency of any
/// sink of the element's pipeline. Empty when the element's source is not live.
[[nodiscard]] std::optional<std::chrono::nanoseconds> live_latency(GstElement* element);

/// Follows one wait of a producer, on its thread. Time in which the pipeline is paused does not count.
class StandstillWatch {
 public:
  /// `element` is null once it is gone.
  [[nodiscard]] GrowthPolicy::Standstill look(GstElement* element);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  Clock::time_point changed_ = start_;
  std::optional<Downstream> seen_;
  /// The rest is found out only once a wait is long, since that costs more than most waits last.
  std::optional<bool> tracks_meet_;
  Clock::time_point measured_since_;
  std::chrono::nanoseconds processor_time_{};
};

}  // namespace tidepool::gst
