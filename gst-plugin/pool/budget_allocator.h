#pragma once

#include <chrono>
#include <optional>
#include <stop_token>

#include <tidepool/pool/budget.h>

#include "gst-plugin/pool/device_memory_check.h"
#include "gst-plugin/pool/format_pool.h"
#include "gst-plugin/pool/reporter.h"

namespace tidepool::gst {

/// Whether an error means that the budget or the device has too little memory, rather than that an allocation
/// failed.
[[nodiscard]] inline bool is_shortfall(const Error& error) { return error.shortfall.has_value(); }

/// A frame that has been allocated and charged, but is not yet in a store.
struct ChargedFrame {
  /// Empty for pinned memory, which owns its charge.
  std::optional<Charge> charge;
  Owned<GstBuffer> buffer;
};

/// Reserves a format pool's floor and allocates its frames, checking both the budget and the device. It does
/// not decide how many frames there should be. Create one for each call, while holding `FramePool`'s acquire
/// mutex and no other lock.
class BudgetAllocator {
 public:
  /// The references must outlive the allocator.
  BudgetAllocator(const FormatPool& format_pool, Reservation& reservation, DeviceMemoryCheck device_check,
                  PoolReporter& reporter)
      : format_pool_(format_pool),
        reservation_(reservation),
        device_check_(device_check),
        reporter_(reporter) {}

  /// Reserves the floor once both the budget and the device have room for it. Without a `timeout` it does not
  /// wait. A shortfall's message lists the needs that make up the floor.
  [[nodiscard]] Result<> reserve_floor(std::optional<std::chrono::milliseconds> timeout,
                                       const std::stop_token& stop) const;
  /// Charges one frame to the reservation and allocates it. Never waits.
  [[nodiscard]] Result<ChargedFrame> allocate() const;
  /// Adds a frame to the format pool's store and lends it. The frame stays charged and counted until it is
  /// destroyed.
  [[nodiscard]] Owned<GstBuffer> add_to_store(ChargedFrame frame) const;

 private:
  [[nodiscard]] Result<> reserve_in_budget(const Demand& floor,
                                           std::optional<std::chrono::milliseconds> timeout,
                                           const std::stop_token& stop) const;
  void announce_wait(Error why, std::chrono::milliseconds timeout) const;

  const FormatPool& format_pool_;
  Reservation& reservation_;
  const DeviceMemoryCheck device_check_;
  PoolReporter& reporter_;
};

}  // namespace tidepool::gst
