#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace tidepool {

/// What the stages that hold a pool's frames are doing.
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
  using Time = std::chrono::steady_clock::time_point;

  enum class Growth {
    none,
    /// A stage needs more than was read from its settings: the floor should rise by a frame.
    learn,
    /// Nothing has moved for too long. A muxer may be waiting for another track that sits behind ours, which
    /// only filling a queue resolves; so one more frame is worth borrowing.
    borrow,
  };

  enum class Alarm { none, warn, fail };

  /// Headroom is earned a frame at a time, by a stage that starves for want of it, unless the user has
  /// granted it.
  enum class Headroom { earned, granted };

  /// A producer's wait for a frame.
  struct Standstill {
    Downstream downstream = Downstream::paused;
    Duration waited{};
    /// The part of the wait for which `downstream` has held.
    Duration unchanged{};
    /// Several tracks meet or end in the pipeline, so one may be waiting for another.
    bool tracks_meet = true;
    /// The process has been using a processor meanwhile, as a slow encoder does.
    bool computing = false;
    /// A sink hands the frames to an application, which may be slow rather than in need of more.
    bool application_holds = false;
  };

  GrowthPolicy() = default;
  GrowthPolicy(std::uint64_t floor, std::uint64_t headroom, Headroom kind = Headroom::earned)
      : floor_(floor), headroom_(headroom), granted_(kind == Headroom::granted ? headroom : 0) {}

  /// The frames that may exist without a further reason. Headroom is used only once frames circulate, so that
  /// it cannot take the floor of a pool further down the pipeline, and not while the budget recalls it. What
  /// the stream cannot run without is not given up to a recall.
  [[nodiscard]] std::uint64_t allowance(bool recalled) const;
  [[nodiscard]] std::uint64_t floor() const { return floor_ + learned_; }
  [[nodiscard]] std::uint64_t learned() const { return learned_; }

  /// Whether to go past the allowance.
  [[nodiscard]] Growth decide(const Standstill& standstill) const;

  /// Records that the pool has grown for this reason.
  void grew(Growth growth);
  void frame_returned();
  /// Records that the producer got a returned frame at the end of this. The floor may fall by it.
  void wait_ended(const Standstill& standstill);
  /// A live producer loses what it cannot write at once, so it may have this many frames for the pipeline's
  /// latency.
  void set_live_frames(std::uint64_t frames) { live_ = frames; }

  /// Whether `frame_arrived` would make anything of the next frame: the producer has had to wait for one.
  [[nodiscard]] bool is_watching() const { return held_up_ && (headroom_ > granted_ || earned_ > 0); }
  /// Records what a frame found downstream: stages that were waiting for it, or `queued` frames ahead of it.
  /// `frames` is how many the pool has.
  void frame_arrived(bool awaited, std::uint64_t queued, std::uint64_t frames, Time now);
  /// Records that the pool has shrunk for want of use, so that it needs a reason to grow again.
  void shrank_to(std::uint64_t frames);

  /// What to tell the user when the budget has refused a frame for `refused_for`. `can_fit` says that others
  /// hold the memory, so that waiting up to `timeout` may help.
  [[nodiscard]] static Alarm alarm(Downstream downstream, Duration refused_for, bool can_fit,
                                   Duration timeout);

  /// When to look downstream again.
  [[nodiscard]] static Duration next_look(Duration waited);

 private:
  /// The shortest queue that frames have found since a time.
  struct Backlog {
    Time since;
    std::uint64_t least = 0;
  };

  std::uint64_t floor_ = 0;
  std::uint64_t headroom_ = 0;
  std::uint64_t granted_ = 0;
  std::uint64_t learned_ = 0;
  std::uint64_t earned_ = 0;
  std::uint64_t borrowed_ = 0;
  std::uint64_t live_ = 0;
  unsigned borrowed_in_a_row_ = 0;
  bool circulating_ = false;
  bool held_up_ = false;
  Duration longest_wait_{};
  std::optional<Backlog> backlog_;
  /// How often the pool has had to take again what it gave back.
  unsigned regrets_ = 0;
  bool gave_back_ = false;
};

}  // namespace tidepool
