#pragma once

#include <mutex>
#include <stop_token>

namespace tidepool::gst {

/// A stop request that is raised when a flush starts and cleared when it stops. Thread-safe.
class FlushSignal {
 public:
  void raise() {
    std::unique_lock lock{mutex_};
    std::stop_source source = source_;
    lock.unlock();
    source.request_stop();
  }

  void clear() {
    const std::scoped_lock lock{mutex_};
    if (source_.stop_requested()) {
      source_ = {};
    }
  }

  [[nodiscard]] std::stop_token token() const {
    const std::scoped_lock lock{mutex_};
    return source_.get_token();
  }

 private:
  mutable std::mutex mutex_;
  std::stop_source source_;
};

}  // namespace tidepool::gst
