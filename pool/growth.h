#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace tidepool {

/// What the stages that hold a pool's frames are doing.
enum class Downstream {
  /// Every stage is idle: each keeps its frames and waits for more.
  starving,
  /// Some branches are idle, and others are working or blocked.
  mixed,
  /// Every stage is working, or is blocked on something other than this pool.
  busy,
  /// The pipeline is paused, so nothing is expected to move.
  paused,
};

/// Decides how many frames a pool may have. It reads no clock and takes no lock; the caller passes the time.
class GrowthPolicy {
 public:
  using Duration = std::chrono::steady_clock::duration;
  using Time = std::chrono::steady_clock::time_point;

  enum class Growth {
    none,
    /// A stage needs more frames than its settings showed, so the floor should rise by one.
    learn,
    /// The pipeline has stalled, so the pool should borrow one more frame. A muxer may be waiting for another
    /// track's packets, which the demuxer reaches only if more video can be queued.
    borrow,
  };

  enum class Alarm { none, warn, fail };

  /// Headroom is either added a frame at a time as a stage starves, or configured by the user all at once.
  enum class Headroom { on_demand, configured };

  /// The state of a producer that is waiting for a frame.
  struct ProducerWait {
    Downstream downstream = Downstream::paused;
    Duration waited{};
    /// How long `downstream` has had its present value.
    Duration unchanged{};
    /// Several tracks are muxed or end in the pipeline, so one may be waiting for another.
    bool multiple_tracks = true;
    /// The process has used CPU time during the wait, as it does with a slow encoder.
    bool computing = false;
    /// A sink hands the frames to an application, which may be slow rather than in need of more.
    bool application_holds = false;
  };

  GrowthPolicy() = default;
  GrowthPolicy(std::uint64_t floor, std::uint64_t headroom, Headroom kind = Headroom::on_demand)
      : floor_(floor), headroom_(headroom), configured_(kind == Headroom::configured ? headroom : 0) {}

  /// How many frames the pool may allocate without calling `decide`. Configured headroom counts only once a
  /// frame has come back, so that it cannot take the floor of a pool further downstream. While loans are
  /// `recalled`, headroom does not count, but frames that the stream cannot run without still do.
  [[nodiscard]] std::uint64_t allowed_frames(bool recalled) const;
  [[nodiscard]] std::uint64_t floor() const { return floor_ + learned_; }
  [[nodiscard]] std::uint64_t learned() const { return learned_; }

  /// Whether to grow beyond `allowed_frames`, and for what reason.
  [[nodiscard]] Growth decide(const ProducerWait& wait) const;

  /// Records that the pool has grown for this reason.
  void grew(Growth growth);
  void frame_returned();
  /// Records that a returned frame ended this wait. This may lower the floor.
  void wait_ended(const ProducerWait& wait);
  /// A live source drops frames that it cannot write at once, so it gets extra frames to cover the latency.
  void set_live_frames(std::uint64_t frames) { live_ = frames; }

  /// Whether to call `frame_arrived` for the next frame: the producer had to wait, and headroom can change.
  [[nodiscard]] bool needs_arrival_report() const {
    return producer_waited_ && (headroom_ > configured_ || on_demand_ > 0);
  }
  /// Records the state downstream when a frame was pushed: a stage was starving (`awaited`), or `queued`
  /// frames were ahead of it. `frames` is the pool's size.
  void frame_arrived(bool awaited, std::uint64_t queued, std::uint64_t frames, Time now);
  /// Records that unused frames were freed, so that the pool needs a new reason to grow again.
  void shrank_to(std::uint64_t frames);

  /// Whether to warn or fail when the budget has refused a frame for `refused_for`. `can_fit` means that
  /// other holders have the memory, so that waiting up to `timeout` may help.
  [[nodiscard]] static Alarm alarm(Downstream downstream, Duration refused_for, bool can_fit,
                                   Duration timeout);

  /// How long to wait before checking downstream again.
  [[nodiscard]] static Duration poll_interval(Duration waited);

 private:
  /// The shortest downstream queue that any frame has found since `since`.
  struct QueueLowWater {
    Time since;
    std::uint64_t least = 0;
  };

  std::uint64_t floor_ = 0;
  std::uint64_t headroom_ = 0;
  std::uint64_t configured_ = 0;
  std::uint64_t learned_ = 0;
  std::uint64_t on_demand_ = 0;
  std::uint64_t borrowed_ = 0;
  std::uint64_t live_ = 0;
  unsigned borrowed_in_a_row_ = 0;
  bool circulating_ = false;
  bool producer_waited_ = false;
  Duration longest_wait_{};
  std::optional<QueueLowWater> low_water_;
  /// How often the pool needed headroom again after releasing it. Each time doubles the release delay.
  unsigned regrowths_ = 0;
  bool released_ = false;
};

}  // namespace tidepool
