#pragma once

#include <mutex>

namespace tidepool::gst {

/// For a lock that is held for nanoseconds. A thread that finds it taken tries again for a moment before it
/// sleeps, so that meeting another thread costs no system call.
class BriefMutex {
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
