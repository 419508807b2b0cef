#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include <tidepool/pool/budget.h>

#include "gst-plugin/pool/budget_allocator.h"
#include "gst-plugin/support/introspect.h"
#include "pool/ticker.h"

namespace tidepool::gst {

/// A stop request that is raised when a flush starts and cleared when it stops. Thread-safe.
class FlushSignal {
 public:
  void raise() {
    std::unique_lock lock{mutex_};
    std::stop_source source = source_;
    lock.unlock();
    source.request_stop();
  }

  void clear() {
    const std::scoped_lock lock{mutex_};
    if (source_.stop_requested()) {
      source_ = {};
    }
  }

  [[nodiscard]] std::stop_token token() const {
    const std::scoped_lock lock{mutex_};
    return source_.get_token();
  }

 private:
  mutable std::mutex mutex_;
  std::stop_source source_;
};

/// Counts the pools in a pipeline that are warming up: no frame has come back to them yet, so they may still
/// be learning their need. Other pools use no headroom meanwhile, because those frames could be stuck in a
/// queue upstream of the very pool that then needs the memory.
///
/// Each pool has one instance, which is not thread-safe. The count that the instances share is.
class WarmupCounter {
 public:
  explicit WarmupCounter(GstElement* element)
      : pools_(attached<std::atomic<int>>(pipeline_of(element).get(),
                                          g_quark_from_static_string("tidepool-warming-pools"))) {}

  void set(bool warming_up) {
    if (std::exchange(warming_up_, warming_up) != warming_up) {
      *pools_ += warming_up ? 1 : -1;
    }
  }

  [[nodiscard]] bool others_are_warming_up() const { return *pools_ > (warming_up_ ? 1 : 0); }

 private:
  const std::shared_ptr<std::atomic<int>> pools_;
  bool warming_up_ = false;
};

/// The pool behind one `adaptivepool` element, from start to stop. It gives frames to the producer within the
/// budget, and frees them on a timer when they are idle or recalled.
///
/// Each negotiated format has a `FormatPool`. The floor is reserved for the one that was used last, and the
/// frames of earlier ones are freed as they return.
///
/// Thread-safe. Lock order: `acquire_mutex_`, `mutex_`, then a frame store, the budget or the statistics.
class FramePool : public std::enable_shared_from_this<FramePool> {
 public:
  using Clock = std::chrono::steady_clock;

  FramePool(GstElement* element, Budget budget, std::chrono::milliseconds wait_timeout,
            std::shared_ptr<SharedStats> shared_stats);

  FramePool(const FramePool&) = delete;
  FramePool& operator=(const FramePool&) = delete;
  ~FramePool();

  struct AcquireOptions {
    bool may_wait = true;
    /// Requested when the GstBufferPool is set to flushing.
    std::stop_token stop;
  };

  /// Returns a frame, waiting if allowed until one returns or the pool may grow. Fails with
  /// `GST_FLOW_FLUSHING` if it is interrupted, `GST_FLOW_EOS` if it would have to wait but may not, and
  /// `GST_FLOW_ERROR` after posting an error.
  [[nodiscard]] tl::expected<Owned<GstBuffer>, GstFlowReturn> acquire(
      const std::shared_ptr<FormatPool>& format_pool, const AcquireOptions& options);

  /// Call it on the streaming thread just before a frame is pushed. `gap` is the time since the previous push
  /// returned.
  void on_frame(GstElement* element, Clock::duration gap);

  void start_flush() { flush_.raise(); }
  void stop_flush() { flush_.clear(); }
  /// Call it at the end of the stream. Releases the floor, and frees frames as they return. The next
  /// `acquire` reserves the floor again.
  void release_floor();
  /// Interrupts all waits and releases the floor permanently.
  void close();

  [[nodiscard]] bool closed() const { return closed_.stop_requested(); }

  /// Posts the error, unless one has been posted already.
  void fail_with(const Error& error) { reporter_.fail_with(error); }
  [[nodiscard]] bool failed() const { return reporter_.failed(); }

 private:
  // The caller of these functions must hold `acquire_mutex_`.
  [[nodiscard]] Result<Owned<GstBuffer>> next_frame(const std::shared_ptr<FormatPool>& format_pool,
                                                    bool may_wait, const std::stop_token& stop);
  /// Makes this format pool the active one, and reserves its floor.
  [[nodiscard]] Result<> activate(const std::shared_ptr<FormatPool>& format_pool, bool may_wait,
                                  const std::stop_token& stop);
  [[nodiscard]] Result<Owned<GstBuffer>> wait(const std::stop_token& stop);
  /// Returns null if the growth policy allows no more frames.
  [[nodiscard]] Result<Owned<GstBuffer>> grow(GrowthPolicy::Growth growth);
  [[nodiscard]] Result<ChargedFrame> allocate(GrowthPolicy::Growth growth);
  [[nodiscard]] BudgetAllocator allocator(const FormatPool& format_pool) {
    return {format_pool, *reservation_, device_check(format_pool), reporter_};
  }
  [[nodiscard]] Owned<GstBuffer> reuse();
  [[nodiscard]] Demand retired_bytes();
  /// Becomes the producer's frame pool, and releases the floor of the one that it used before.
  void take_over(ProducerLink& producer);
  void allow_for_latency();
  void wait_ended(const GrowthPolicy::ProducerWait& wait_state);
  /// Deactivates the current format pool, whose frames are then freed as they return.
  void retire();
  void release_all();
  void publish() const;

  /// Frees idle and recalled frames. Runs on the timer's thread.
  void trim();
  /// Whether frames above the floor would take memory that another pool needs.
  [[nodiscard]] bool must_stay_at_floor_locked(bool recalled) const;
  [[nodiscard]] DeviceMemoryCheck device_check(const FormatPool& format_pool) const {
    return {format_pool.spec, budget_, floor_request_.holder};
  }

  const FloorRequest floor_request_;
  const std::chrono::milliseconds wait_timeout_;
  PoolReporter reporter_;
  Budget budget_;
  FlushSignal flush_;
  std::stop_source closed_;

  /// Held for the whole of an `acquire`, waits included.
  std::mutex acquire_mutex_;
  /// Earlier format pools whose frames are still charged within the floor.
  std::vector<std::shared_ptr<FormatPool>> retired_;
  /// A request for more than the floor is queued in the budget.
  bool floor_request_queued_ = false;
  std::optional<Clock::time_point> latency_read_;

  /// Guards the format pool's policies. The members below, and a policy's floor, are written under both locks
  /// and may be read under either.
  std::mutex mutex_;
  std::optional<Reservation> reservation_;
  std::shared_ptr<FormatPool> format_pool_;
  WarmupCounter warmup_;

  /// Guarded by `acquire_mutex_`. It is declared last, so that its thread stops before the other members are
  /// destroyed.
  std::optional<tidepool::detail::Ticker> timer_;
};

}  // namespace tidepool::gst
