#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <tidepool/pool/budget.h>

#include "gst-plugin/pool/buyer.h"
#include "gst-plugin/pool/filling.h"
#include "gst-plugin/pool/interrupt.h"
#include "pool/ticker.h"

namespace tidepool::gst {

/// Hands frames to the producer upstream of one element, within the budget, from start to stop, and frees
/// them on a timer when they are idle or recalled.
///
/// Its floor moves to whichever stock was drawn on last; the stock before it is freed as its frames come
/// back. Thread-safe. Lock order: `turn_`, `mutex_`, then a store, the budget or the tally.
class Supplier : public std::enable_shared_from_this<Supplier> {
 public:
  using Clock = std::chrono::steady_clock;

  Supplier(GstElement* element, Budget budget, std::chrono::milliseconds wait_timeout,
           std::shared_ptr<Tally> tally);

  Supplier(const Supplier&) = delete;
  Supplier& operator=(const Supplier&) = delete;
  ~Supplier();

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

  /// Call it as a frame is about to go downstream, on that thread. `gap` is the time since the last one's
  /// push ended.
  void frame_arrives(GstElement* element, Clock::duration gap);

  void start_flush() { flush_.raise(); }
  void stop_flush() { flush_.clear(); }
  /// At the end of the stream: gives back the floor and frees frames as they come back. The next `acquire`
  /// reserves anew.
  void rest();
  /// Ends every wait and rests for good.
  void close();

  [[nodiscard]] bool closed() const { return closed_.stop_requested(); }

  /// Posts the error, unless there was one already.
  void fail_with(const Error& error) { reporter_.fail_with(error); }
  [[nodiscard]] bool failed() const { return reporter_.failed(); }

 private:
  // These need `turn_`.
  [[nodiscard]] Result<Owned<GstBuffer>> supply(const std::shared_ptr<Stock>& stock, bool may_wait,
                                                const std::stop_token& stop);
  [[nodiscard]] Result<> admit(const std::shared_ptr<Stock>& stock, bool may_wait,
                               const std::stop_token& stop);
  [[nodiscard]] Result<Owned<GstBuffer>> wait(const std::stop_token& stop);
  /// Null when the policy has no room for another frame.
  [[nodiscard]] Result<Owned<GstBuffer>> grow(GrowthPolicy::Growth growth);
  [[nodiscard]] Result<PaidFrame> obtain(GrowthPolicy::Growth growth);
  [[nodiscard]] Buyer buyer(const Stock& stock) { return {stock, *reservation_, gate(stock), reporter_}; }
  [[nodiscard]] Owned<GstBuffer> reuse();
  [[nodiscard]] Demand earlier_frames();
  void take_over(ProducerLink& producer);
  void allow_for_latency();
  void wait_ended(const GrowthPolicy::Standstill& standstill);
  void retire();
  void leave();
  void publish() const;

  void tend();
  /// Frames above the floor would be in someone's way.
  [[nodiscard]] bool holding_back_locked(bool recalled) const;
  [[nodiscard]] DeviceGate gate(const Stock& stock) const { return {stock.kind, budget_, identity_.holder}; }

  const FloorRequest identity_;
  const std::chrono::milliseconds wait_timeout_;
  Reporter reporter_;
  Budget budget_;
  Interrupt flush_;
  std::stop_source closed_;

  /// Held for the whole of an `acquire`, waits included.
  std::mutex turn_;
  /// Earlier stocks whose frames are still charged within the floor.
  std::vector<std::shared_ptr<Stock>> retired_;
  /// A request for more than the floor is in the budget's line.
  bool asking_ = false;
  std::optional<Clock::time_point> latency_read_;

  /// Guards the policies of the stock. The rest is written under both locks, and read under either; so is the
  /// floor of a policy.
  std::mutex mutex_;
  std::optional<Reservation> reservation_;
  std::shared_ptr<Stock> stock_;
  Filling filling_;

  /// Under `turn_`. It is last, so that its thread ends first.
  std::optional<tidepool::detail::Ticker> timer_;
};

}  // namespace tidepool::gst
