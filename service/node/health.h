#pragma once

#include <algorithm>
#include <array>

#include "service/node/options.h"
#include "service/queue/errors.h"
#include "service/queue/media_root.h"

namespace tidepool::jobs {

/// Tracks the conditions that stop a node from starting any job. Thread-safe; its lock is taken last.
class NodeHealth {
 public:
  /// In order of precedence.
  enum Condition { draining, store, media_root, heartbeat, condition_count };

  /// The root and the options must outlive it.
  NodeHealth(const MediaRoot& root, const NodeOptions& options) : root_(root), options_(options) {}

  /// Sets the condition if `outcome` is an error, and otherwise clears it. Returns whether it was set before.
  bool report(Condition condition, const Result<>& outcome) {
    std::unique_lock lock{mutex_};
    const bool was_set =
        std::exchange(errors_.at(condition), outcome ? std::nullopt : std::optional{outcome.error()})
            .has_value();
    lock.unlock();
    if (!outcome && !was_set && condition != draining) {
      options_.on_fault(outcome.error());
    }
    return was_set;
  }

  /// Sets the `store` condition if `result` is a failure of the store, and returns `result`.
  template <class T>
  Result<T> watch(Result<T> result) {
    if (!result && result.error().is(errc::store_failed)) {
      report(store, fail(result.error()));
    }
    return result;
  }

  /// Checks the media root, and reports the result. It blocks if the mount hangs.
  Result<> check_root() {
    Result<> usable = root_.check();
    report(media_root, usable);
    return usable;
  }

  [[nodiscard]] std::optional<Error> error(Condition condition) const {
    const std::scoped_lock lock{mutex_};
    return errors_.at(condition);
  }

  /// The first condition that is set.
  [[nodiscard]] std::optional<Error> obstacle() const {
    const std::scoped_lock lock{mutex_};
    const auto* const first = std::ranges::find_if(errors_, &std::optional<Error>::has_value);
    return first == errors_.end() ? std::nullopt : *first;
  }

 private:
  const MediaRoot& root_;
  const NodeOptions& options_;
  mutable std::mutex mutex_;
  std::array<std::optional<Error>, condition_count> errors_;
};

}  // namespace tidepool::jobs
