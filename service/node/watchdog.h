#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "service/node/clock.h"

namespace tidepool::jobs {

/// Repeats a call on its own thread, in order to tell whether the call hangs. The destructor waits for the
/// call.
class Watchdog {
 public:
  /// The clock must outlive it.
  Watchdog(std::function<void()> call, std::chrono::milliseconds timeout, const NodeClock& clock)
      : clock_(clock), thread_([this, timeout, call = std::move(call)](const std::stop_token& stop) {
          for (; !stop.stop_requested(); clock_.sleep(timeout / 4, stop)) {
            due_ = clock_.now() + timeout;
            call();
            due_ = NodeClock::Instant::max();
          }
        }) {}

  [[nodiscard]] bool hangs() const { return clock_.now() > due_.load(); }

 private:
  const NodeClock& clock_;
  std::atomic<NodeClock::Instant> due_ = NodeClock::Instant::max();
  std::jthread thread_;
};

}  // namespace tidepool::jobs
