#include "gst-plugin/pool/device_gate.h"

#include <fmt/format.h>

namespace tidepool::gst {

Result<> DeviceGate::admits_floor(Bytes floor) const {
  return kind_.room ? check(floor, promised() - floor + spare) : Result<>{};
}

Result<> DeviceGate::admits_frame(bool lent) const {
  return kind_.room ? check(kind_.bytes, lent ? promised() + spare : Bytes{}) : Result<>{};
}

bool DeviceGate::is_crowded() const { return kind_.room && !check(promised() + spare, {}); }

bool DeviceGate::loans_cover(const Error& refusal) const {
  const BudgetSnapshot books = budget_.snapshot();
  const Bytes loans = books.reserved[kind_.domain] - books.floors[kind_.domain];
  return refusal.shortfall && loans >= refusal.shortfall->needed - refusal.shortfall->available;
}

Bytes DeviceGate::promised() const {
  const BudgetSnapshot books = budget_.snapshot();
  return books.reserved[kind_.domain] - books.allocated[kind_.domain];
}

Result<> DeviceGate::check(Bytes needed, Bytes kept) const {
  const Result<DeviceRoom> room = kind_.room();
  // If the driver has failed, the allocation says so.
  if (!room || needed + kept <= room->free) {
    return {};
  }
  const Bytes available = room->free - kept;
  Error refusal =
      fail(
          needed + spare > room->total ? errc::budget_too_small : errc::budget_busy,
          fmt::format("{} needs {} of {} memory, but {} is available: its driver has {} free of {}, counting "
                      "every process, and {} of that is kept for other floors and for the driver",
                      holder_, to_string(needed), kind_.domain.name(), to_string(available),
                      to_string(room->free), to_string(room->total), to_string(room->free - available)))
          .value();
  refusal.shortfall = Shortfall{kind_.domain.name(), needed, available};
  return fail(std::move(refusal));
}

}  // namespace tidepool::gst
