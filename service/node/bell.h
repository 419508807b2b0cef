#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <utility>

namespace tidepool::cluster {

/// Cuts one thread's pause short. A ring between two pauses ends the second. Its lock is taken last.
class Bell {
 public:
  void ring() {
    const std::scoped_lock lock{mutex_};
    rung_ = true;
    changed_.notify_all();
  }

  void wait(std::chrono::milliseconds longest, const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, stop, longest, [&] { return std::exchange(rung_, false); });
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool rung_ = false;
};

}  // namespace tidepool::cluster
