#include "gst-plugin/pool/device_memory_check.h"

#include <fmt/format.h>

namespace tidepool::gst {

Result<> DeviceMemoryCheck::floor_fits(Bytes floor) const {
  return spec_.device_memory ? check(floor, unallocated_bytes() - floor + margin) : Result<>{};
}

Result<> DeviceMemoryCheck::frame_fits(bool lent) const {
  return spec_.device_memory ? check(spec_.bytes, lent ? unallocated_bytes() + margin : Bytes{}) : Result<>{};
}

bool DeviceMemoryCheck::is_low() const {
  return spec_.device_memory && !check(unallocated_bytes() + margin, {});
}

bool DeviceMemoryCheck::loans_cover(const Error& refusal) const {
  const BudgetSnapshot snapshot = budget_.snapshot();
  const Bytes loans = snapshot.reserved[spec_.domain] - snapshot.floors[spec_.domain];
  return refusal.shortfall && loans >= refusal.shortfall->needed - refusal.shortfall->available;
}

Bytes DeviceMemoryCheck::unallocated_bytes() const {
  const BudgetSnapshot snapshot = budget_.snapshot();
  return snapshot.reserved[spec_.domain] - snapshot.allocated[spec_.domain];
}

Result<> DeviceMemoryCheck::check(Bytes needed, Bytes kept) const {
  const Result<DeviceMemoryInfo> device_memory = spec_.device_memory();
  // If the driver cannot be queried, let the allocation go ahead and report the failure.
  if (!device_memory || needed + kept <= device_memory->free) {
    return {};
  }
  const Bytes available = device_memory->free - kept;
  Error refusal =
      fail(
          needed + margin > device_memory->total ? errc::budget_too_small : errc::budget_busy,
          fmt::format("{} needs {} of {} memory, but {} is available: its driver has {} free of {}, counting "
                      "every process, and {} of that is kept for other floors and for the driver",
                      holder_, to_string(needed), spec_.domain.name(), to_string(available),
                      to_string(device_memory->free), to_string(device_memory->total),
                      to_string(device_memory->free - available)))
          .value();
  refusal.shortfall = Shortfall{spec_.domain.name(), needed, available};
  return fail(std::move(refusal));
}

}  // namespace tidepool::gst
