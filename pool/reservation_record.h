#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <tidepool/pool/domain.h>

namespace tidepool::detail {

/// All processes of a machine share this clock, so their times can be compared.
using MonotonicTime = std::chrono::steady_clock::time_point;

/// A request for a floor that is waiting for memory.
struct PendingFloor {
  /// A waiting request is published again at this interval. Other members ignore it once it has expired.
  static constexpr std::chrono::milliseconds renewal_interval{500};
  static constexpr std::chrono::seconds expiry{3};

  Demand floor;
  MonotonicTime since;
  /// When the request was last renewed. A stopped process cannot renew it, and so loses its place.
  MonotonicTime renewed;
  /// The caller orders this request among those of its own member. This is not published to other members.
  bool ordered_by_caller = false;

  bool operator==(const PendingFloor&) const = default;
};

/// The state of one reservation, which every member of its budget can see.
struct ReservationRecord {
  std::uint64_t id = 0;
  /// The ID of the enclosing reservation. If it is zero or no longer exists, this reservation is top-level.
  std::uint64_t parent = 0;
  /// Reservations with the same non-zero group number finish together.
  std::uint64_t group = 0;
  std::string name;
  int process = 0;
  bool pool = false;
  Demand floor;
  Demand allocated;
  Demand idle;
  Demand unplanned;
  /// When the reservation last went from holding nothing to holding something.
  MonotonicTime since;
  std::optional<PendingFloor> waits_for;

  bool operator==(const ReservationRecord&) const = default;
};

}  // namespace tidepool::detail
