#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <tidepool/pool/budget.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/lib/frame_store.h"
#include "gst-plugin/lib/interrupt.h"
#include "gst-plugin/lib/memory/frame_kind.h"
#include "gst-plugin/lib/stats.h"
#include "pool/growth.h"

namespace tidepool::gst {

/// The frames of one negotiated format, and the reasons for their number.
struct Stock {
  Stock(FrameKind frame_kind, std::vector<Need> floor, std::vector<Need> headroom);

  const FrameKind kind;
  const PoolNeeds needs;
  const std::shared_ptr<FrameStore> store;
  /// Belongs to the supplier.
  GrowthPolicy policy;
};

/// Hands frames to the producer upstream of one element, within the budget, from start to stop.
///
/// It has one reservation, which moves to whichever stock was drawn on last; the stock before it is freed as
/// its frames come back. Thread-safe. Lock order: this class, then a store, the budget or the tally.
class Supplier {
 public:
  Supplier(GstElement* element, Budget budget, std::chrono::milliseconds wait_timeout,
           std::shared_ptr<Tally> tally);

  struct Request {
    bool may_wait = true;
    /// The pool's own flush.
    std::stop_token stop;
  };

  /// Waits, if it may, until a frame comes back or the pool should grow. Fails with `GST_FLOW_FLUSHING` when
  /// it is interrupted, `GST_FLOW_EOS` when it would have to wait and may not, and `GST_FLOW_ERROR` once it
  /// has posted an error.
  [[nodiscard]] tl::expected<Owned<GstBuffer>, GstFlowReturn> acquire(const std::shared_ptr<Stock>& stock,
                                                                      const Request& request);

  void start_flush() { flush_.raise(); }
  void stop_flush() { flush_.clear(); }
  /// At the end of the stream: gives back the floor and frees frames as they come back. The next `acquire`
  /// reserves anew.
  void rest();
  /// Ends every wait and rests for good.
  void close();

  [[nodiscard]] bool closed() const { return closed_.stop_requested(); }

  /// Posts the error, unless there was one already.
  void fail_with(const Error& error);
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Result<Owned<GstBuffer>> supply_locked(const std::shared_ptr<Stock>& stock, bool may_wait,
                                                       const std::stop_token& stop);
  [[nodiscard]] Result<> admit_locked(const std::shared_ptr<Stock>& stock, bool may_wait,
                                      const std::stop_token& stop);
  [[nodiscard]] Result<Owned<GstBuffer>> wait_locked(const std::stop_token& stop);
  /// Null when the policy has no room for another frame.
  [[nodiscard]] Result<Owned<GstBuffer>> grow_locked(GrowthPolicy::Growth growth,
                                                     const std::stop_token& stop);
  [[nodiscard]] Owned<GstBuffer> reuse_locked();
  [[nodiscard]] std::uint64_t allowance_locked() const;
  void set_filling_locked(bool filling);
  void retire_locked();
  void publish_locked();
  void warn(const std::string& code, const std::string& text) const;

  const WeakElement element_;
  const FloorRequest identity_;
  const std::chrono::milliseconds wait_timeout_;
  const std::shared_ptr<Tally> tally_;
  Budget budget_;
  Interrupt flush_;
  std::stop_source closed_;
  std::atomic<bool> failed_ = false;

  /// The pools of this pipeline that have yet to get a frame back, and may still be learning their need.
  /// Headroom that
  /// is lent meanwhile could be stuck in a queue behind the very pool that then needs it.
  const std::shared_ptr<std::atomic<int>> filling_pools_;

  /// Held for the whole of an `acquire`, waits included.
  std::mutex mutex_;
  std::optional<Reservation> reservation_;
  std::shared_ptr<Stock> stock_;
  bool filling_ = false;
};

}  // namespace tidepool::gst
