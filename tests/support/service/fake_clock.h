#pragma once

#include <atomic>

#include "service/node/clock.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

/// A clock that moves only when the test moves it. Thread-safe.
class FakeClock final : public jobs::NodeClock {
 public:
  [[nodiscard]] Instant now() const override { return Instant{std::chrono::hours{1}} + elapsed_.load(); }
  [[nodiscard]] jobs::Time wall_time() const override { return jobs::now() + elapsed_.load(); }

  /// For use by one thread.
  void advance(std::chrono::milliseconds time) { elapsed_ = elapsed_.load() + time; }

  /// Lets time pass quickly until `condition` holds.
  template <class Condition>
  [[nodiscard]] bool run_until(Condition condition) {
    return eventually([&] { return condition() || (advance(std::chrono::milliseconds{500}), false); });
  }

 private:
  [[nodiscard]] Duration real_time_until(Instant /*deadline*/) const override {
    return std::chrono::milliseconds{2};
  }

  std::atomic<std::chrono::milliseconds> elapsed_{};
};

}  // namespace tidepool::test
