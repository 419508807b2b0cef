#pragma once

#include <mutex>

namespace tidepool::gst {

/// A value with its own mutex, which any thread may read or change.
template <class T>
class Synchronised {
 public:
  /// `change` runs under the lock.
  template <class Change>
  void update(const Change& change) {
    const std::scoped_lock lock{mutex_};
    change(value_);
  }

  [[nodiscard]] T read() const {
    const std::scoped_lock lock{mutex_};
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  T value_{};
};

}  // namespace tidepool::gst
