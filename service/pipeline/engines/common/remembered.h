#pragma once

#include <map>
#include <mutex>

#include <tidepool/pool/error.h>

namespace tidepool::pipeline {

/// The results of trials, which cost time and GPU memory and do not change while a process runs. Thread-safe.
template <class Key, class Value>
class Remembered {
 public:
  /// A failure that a retry can help with is not kept.
  template <class Trial>
  [[nodiscard]] Result<Value> get(const Key& key, const Trial& trial) {
    const std::scoped_lock lock{mutex_};
    if (const auto known = results_.find(key); known != results_.end()) {
      return known->second;
    }
    Result<Value> result = trial();
    if (result || !result.error().retryable) {
      results_.emplace(key, result);
    }
    return result;
  }

 private:
  std::mutex mutex_;
  std::map<Key, Result<Value>> results_;
};

}  // namespace tidepool::pipeline
