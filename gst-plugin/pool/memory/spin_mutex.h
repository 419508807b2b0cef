#pragma once

#include <mutex>

namespace tidepool::gst {

/// A mutex for critical sections of a few nanoseconds. It spins briefly before it sleeps, so that contention
/// rarely costs a system call.
class SpinMutex {
 public:
  void lock() {
    constexpr int attempts = 1000;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      if (mutex_.try_lock()) {
        return;
      }
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

}  // namespace tidepool::gst
