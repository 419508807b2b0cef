#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "service/queue/clock.h"

namespace tidepool::jobs {

/// The time by which a node schedules. Tests derive from it in order to move time. Thread-safe.
class NodeClock {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  using Duration = std::chrono::steady_clock::duration;

  virtual ~NodeClock() = default;

  [[nodiscard]] virtual Instant now() const { return std::chrono::steady_clock::now(); }
  [[nodiscard]] virtual Time wall_time() const { return jobs::now(); }

  /// Waits until `done` holds, `deadline` passes or a stop is requested, and returns whether `done` holds.
  template <class Done>
  bool wait_until(std::condition_variable_any& changed, std::unique_lock<std::mutex>& lock, Instant deadline,
                  const std::stop_token& stop, Done done) const {
    while (!done() && !stop.stop_requested() && now() < deadline) {
      changed.wait_for(lock, stop, real_time_until(deadline), done);
    }
    return done();
  }

  void sleep(Duration time, const std::stop_token& stop) const {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any never;
    wait_until(never, lock, now() + time, stop, [] { return false; });
  }

 private:
  /// How long a thread may block before it reads the clock again.
  [[nodiscard]] virtual Duration real_time_until(Instant deadline) const { return deadline - now(); }
};

}  // namespace tidepool::jobs
