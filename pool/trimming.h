#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace tidepool {

/// How a pool's frames have been used.
struct PoolUse {
  std::uint64_t frames = 0;
  std::uint64_t idle = 0;
  /// The lowest value of `idle` since the previous check.
  std::uint64_t least_idle = 0;
  /// How many times a frame has been handed out in all.
  std::uint64_t acquisitions = 0;
};

/// Decides how many idle frames a pool frees. It reads no clock and takes no lock.
///
/// A pool that hands out no frames for a while frees all of its idle ones. An active pool frees only frames
/// that have long been idle, and not below its floor, so that a steady stream never allocates again. While
/// loans are recalled, both happen sooner and the floor's idle frames go too; the floor stays reserved.
class TrimPolicy {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// Call this several times a second. It returns how many frames to keep, or nothing to keep them all.
  [[nodiscard]] std::optional<std::uint64_t> frames_to_keep(const PoolUse& use, std::uint64_t floor,
                                                            bool recalled, Time now);

 private:
  std::optional<Time> acquired_at_;
  std::uint64_t acquisitions_ = 0;
  /// This many frames have been idle without a break since `untouched_since_`.
  std::uint64_t untouched_ = 0;
  Time untouched_since_;
};

}  // namespace tidepool
