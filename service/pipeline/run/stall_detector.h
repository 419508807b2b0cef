#pragma once

#include <chrono>
#include <cstdint>

namespace tidepool::pipeline {

/// Tells a job that is stuck from one that is slow. It reads no clock; the caller passes the times in.
class StallDetector {
 public:
  using Duration = std::chrono::nanoseconds;

  explicit StallDetector(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  /// `moved` is any counter that changes when data moves, and `cpu` is the process's processor time.
  [[nodiscard]] bool stalled(Duration now, std::uint64_t moved, Duration cpu) {
    // A slow preset can spend minutes on a few large frames, so processor use counts as progress. A driver
    // that spins looks the same, so it counts only for this many timeouts.
    constexpr int longest_work = 10;
    constexpr int idle_share = 20;
    if (moved != moved_) {
      moved_ = moved;
      moved_at_ = worked_at_ = now;
      cpu_ = cpu;
    } else if (in_ms(cpu - cpu_) > timeout_ / idle_share) {
      worked_at_ = now;
      cpu_ = cpu;
    }
    return in_ms(now - worked_at_) >= timeout_ || in_ms(now - moved_at_) / longest_work >= timeout_;
  }

 private:
  static std::chrono::milliseconds in_ms(Duration time) {
    return std::chrono::duration_cast<std::chrono::milliseconds>(time);
  }

  std::chrono::milliseconds timeout_;
  std::uint64_t moved_ = 0;
  Duration moved_at_{};
  Duration worked_at_{};
  Duration cpu_{};
};

}  // namespace tidepool::pipeline
