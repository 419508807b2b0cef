#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include <tidepool/pool/error.h>

namespace tidepool::pipeline {

/// Times a running job's waits for memory. It reads no clock; the caller passes the times in.
class WaitTimer {
 public:
  explicit WaitTimer(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  /// Records why the job waits, or is about to. The reason is forgotten when that wait ends.
  void explain(Error why) { reason_ = std::move(why); }

  /// Fails with a wait's reason once that wait has outlasted the timeout.
  [[nodiscard]] Result<> look(std::chrono::nanoseconds now, bool waiting) {
    if (!waiting) {
      if (std::exchange(since_, std::nullopt)) {
        reason_.reset();
      }
      return {};
    }
    since_ = since_.value_or(now);
    const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(now - *since_);
    return reason_ && waited > timeout_ ? fail(*reason_) : Result<>{};
  }

 private:
  std::chrono::milliseconds timeout_;
  std::optional<std::chrono::nanoseconds> since_;
  std::optional<Error> reason_;
};

}  // namespace tidepool::pipeline
