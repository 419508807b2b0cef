#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "service/worker/channel.h"

namespace tidepool::jobs {

/// Shows the service that a run makes progress while it sends no status, as when it checks or syncs a large
/// file. A thread sends `{"heartbeat", "cpu_ns"}`: a counter that rises with file I/O, and the processor
/// time.
class WorkerHeartbeat {
 public:
  /// The channel must outlive it.
  WorkerHeartbeat(Channel& channel, std::chrono::milliseconds stall_timeout);

  /// Makes the counter rise for this long even if nothing is done, for a wait that has its own timeout. It
  /// replaces the time of an earlier call.
  void allow_idle(std::chrono::milliseconds time) { idle_until_ = Clock::now() + time; }

 private:
  using Clock = std::chrono::steady_clock;

  void beat(Channel& channel, std::chrono::milliseconds interval, const std::stop_token& closing) const;

  std::atomic<Clock::time_point> idle_until_{};
  std::jthread thread_;
};

}  // namespace tidepool::jobs
