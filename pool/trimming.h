#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace tidepool {

/// How a pool's frames have been used.
struct PoolUse {
  std::uint64_t frames = 0;
  std::uint64_t idle = 0;
  /// The fewest that were idle since the last look.
  std::uint64_t least_idle = 0;
  /// Counts every frame that was handed out.
  std::uint64_t loans = 0;
};

/// Decides which idle frames a pool frees. It reads no clock and takes no lock; the caller passes the time
/// in.
///
/// A pool that nobody draws on frees them all. One that is in use frees only what it has not touched for a
/// long while, down to its floor, so that a steady stream never allocates again. When memory is wanted, both
/// happen sooner and the floor's own frames go too; the floor stays reserved.
class TrimPolicy {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// Call it several times a second. The result is how many frames to keep, when that is fewer than there
  /// are.
  [[nodiscard]] std::optional<std::uint64_t> look(const PoolUse& use, std::uint64_t floor, bool wanted,
                                                  Time now);

 private:
  std::optional<Time> drawn_at_;
  std::uint64_t loans_ = 0;
  /// This many frames have been idle all the time since then.
  std::uint64_t untouched_ = 0;
  Time untouched_since_;
};

}  // namespace tidepool
