#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "service/common/sleep.h"

namespace tidepool::cluster {

/// Makes a call again and again on a thread of its own, to tell whether it hangs. Destroying it waits for the
/// call.
class Watchdog {
 public:
  Watchdog(std::function<void()> call, std::chrono::milliseconds patience)
      : patience_(patience), thread_([this, call = std::move(call)](const std::stop_token& stop) {
          for (; !stop.stop_requested(); sleep_unless_stopped(patience_ / 4, stop)) {
            due_ = Clock::now() + patience_;
            call();
            due_ = Clock::time_point::max();
          }
        }) {}

  [[nodiscard]] bool hangs() const { return Clock::now() > due_.load(); }

 private:
  using Clock = std::chrono::steady_clock;

  const std::chrono::milliseconds patience_;
  std::atomic<Clock::time_point> due_ = Clock::time_point::max();
  std::jthread thread_;
};

}  // namespace tidepool::cluster
