#pragma once

#include <chrono>
#include <optional>
#include <stop_token>

#include <tidepool/pool/budget.h>

#include "gst-plugin/pool/device_gate.h"
#include "gst-plugin/pool/reporter.h"
#include "gst-plugin/pool/stock.h"

namespace tidepool::gst {

/// The budget or the device has no room, as opposed to a failure to allocate.
[[nodiscard]] inline bool is_refusal(const Error& error) { return error.shortfall.has_value(); }

/// A frame that exists and is charged, and is in no store yet.
struct PaidFrame {
  /// Empty for pinned memory, which holds its own.
  std::optional<Charge> charge;
  Owned<GstBuffer> buffer;
};

/// Gets a stock its floor and its frames, from the budget and from the device. It decides nothing about how
/// many. Make one for a call, on the thread whose turn it is and with no other lock held.
class Buyer {
 public:
  /// All of these must outlive the buyer.
  Buyer(const Stock& stock, Reservation& reservation, DeviceGate gate, Reporter& reporter)
      : stock_(stock), reservation_(reservation), gate_(gate), reporter_(reporter) {}

  /// Reserves the stock's floor once both the budget and the device have room for it. Without `patience` it
  /// does not wait. A refusal names the floor's terms.
  [[nodiscard]] Result<> reserve_floor(std::optional<std::chrono::milliseconds> patience,
                                       const std::stop_token& stop) const;
  /// Charges for one frame and makes it. It never waits.
  [[nodiscard]] Result<PaidFrame> buy_frame() const;
  /// Puts a frame in the stock's store, and lends it. It is charged and counted until it is destroyed.
  [[nodiscard]] Owned<GstBuffer> take_in(PaidFrame frame) const;

 private:
  [[nodiscard]] Result<> reserve_in_budget(const Demand& floor,
                                           std::optional<std::chrono::milliseconds> patience,
                                           const std::stop_token& stop) const;
  void announce_wait(Error why, std::chrono::milliseconds patience) const;

  const Stock& stock_;
  Reservation& reservation_;
  const DeviceGate gate_;
  Reporter& reporter_;
};

}  // namespace tidepool::gst
