#pragma once

#include <chrono>
#include <cstdint>

namespace tidepool {

/// What the stages that hold a pool's frames are doing while its producer has none to write to.
enum class Downstream {
  /// All of them are idle: they hold what they have, and wait for more.
  starving,
  /// Some branches are idle, and others are at work or blocked.
  mixed,
  /// All of them are at work, or blocked on something other than this pool.
  busy,
  /// The pipeline is paused, so nothing is expected to move.
  paused,
};

/// Decides how many frames a pool may have. It reads no clock and takes no lock; the caller passes the time
/// in.
class GrowthPolicy {
 public:
  using Duration = std::chrono::steady_clock::duration;

  enum class Growth {
    none,
    /// A stage needs more than was read from its settings: the floor should rise by a frame.
    learn,
    /// Nothing has moved for too long. A muxer may be waiting for another track that sits behind ours, which
    /// only filling a queue resolves; so one more frame is worth borrowing.
    borrow,
  };

  enum class Alarm { none, warn, fail };

  GrowthPolicy() = default;
  GrowthPolicy(std::uint64_t floor, std::uint64_t headroom) : floor_(floor), headroom_(headroom) {}

  /// The frames that may exist without a further reason. Headroom is used only once frames circulate, so that
  /// it cannot take the floor of a pool further down the pipeline, and not while the budget recalls it.
  [[nodiscard]] std::uint64_t allowance(bool recalled) const;
  [[nodiscard]] std::uint64_t floor() const { return floor_ + learned_; }
  [[nodiscard]] std::uint64_t learned() const { return learned_; }

  /// Whether to go past the allowance. `waited` is the time since the producer asked for a frame, and
  /// `unchanged` the part of it for which `downstream` has held.
  [[nodiscard]] Growth decide(Downstream downstream, Duration waited, Duration unchanged) const;

  /// Records that the pool has grown for this reason.
  void grew(Growth growth);
  void frame_returned();
  /// Records that the producer got a returned frame after `waited`.
  void wait_ended(Duration waited);

  /// What to tell the user when the budget has refused a frame for `refused_for`. `can_fit` says that others
  /// hold the memory, so that waiting up to `timeout` may help.
  [[nodiscard]] static Alarm alarm(Downstream downstream, Duration refused_for, bool can_fit,
                                   Duration timeout);

  /// When to look downstream again.
  [[nodiscard]] static Duration next_look(Duration waited);

 private:
  std::uint64_t floor_ = 0;
  std::uint64_t headroom_ = 0;
  std::uint64_t learned_ = 0;
  std::uint64_t borrowed_ = 0;
  unsigned borrowed_in_a_row_ = 0;
  bool circulating_ = false;
  Duration longest_wait_{};
};

}  // namespace tidepool
