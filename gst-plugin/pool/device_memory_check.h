#pragma once

#include <string>
#include <string_view>

#include <tidepool/pool/budget.h>

#include "gst-plugin/pool/memory/pool_memory.h"

// A floor needs free: its own bytes, what other floors have yet to allocate, and 64 MiB. A frame within a
// floor needs only its bytes. A process outside the budget can still take what a floor has not yet
// allocated.
namespace tidepool::gst {

/// Checks allocations against the free memory that the GPU's driver reports. The budget does not know that
/// figure, since contexts, codecs' internal surfaces and other processes also use the GPU. Every check passes
/// if the driver cannot be queried. A check fails with `budget_busy`, or with `budget_too_small` if even an
/// empty GPU would be too small.
///
/// Each call queries the driver, so do not hold a contended lock across one.
class DeviceMemoryCheck {
 public:
  /// The memory that is left free for what drivers and codecs allocate as they run.
  static constexpr Bytes margin = mib(64);

  /// The references must outlive this object.
  DeviceMemoryCheck(const FrameSpec& spec, const Budget& budget, const std::string& holder)
      : spec_(spec), budget_(budget), holder_(holder) {}

  /// Checks a floor that has just been reserved. It must leave room for all other reservations.
  [[nodiscard]] Result<> floor_fits(Bytes floor) const;
  /// Checks a frame that has just been charged. A `lent` frame, one above the floor, must leave room for
  /// every floor.
  [[nodiscard]] Result<> frame_fits(bool lent) const;
  /// Whether recalling all of the budget's loans would make up for the shortfall in `refusal`.
  [[nodiscard]] bool loans_cover(const Error& refusal) const;
  /// Whether the device is so short of memory that loans should be returned.
  [[nodiscard]] bool is_low() const;

 private:
  /// The bytes that are reserved in the budget but not yet allocated.
  [[nodiscard]] Bytes unallocated_bytes() const;
  [[nodiscard]] Result<> check(Bytes needed, Bytes kept) const;

  const FrameSpec& spec_;
  const Budget& budget_;
  const std::string& holder_;
};

}  // namespace tidepool::gst
