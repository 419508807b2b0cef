#pragma once

#include <string>
#include <vector>

#include <tidepool/pool/limits.h>

namespace tidepool {

/// A budget's state at one instant, from what its holders report. The budget observes nothing itself.
struct BudgetSnapshot {
  /// A holder's figures include those of the reservations nested in it.
  struct Holder {
    std::string name;
    Demand floor;
    /// Memory that is allocated now. Whatever exceeds the floor is a loan.
    Demand allocated;
    /// Memory that others cannot have: the larger of `floor` and `allocated`, unplanned memory included.
    Demand reserved;
    /// Memory that is reserved but not in use: the unallocated part of a floor, and a pool's idle frames.
    Demand idle;
    /// Memory allocated by codecs, drivers and other allocators, plus unplanned memory.
    Demand outside_pools;
    /// Observed usage beyond everything that was reserved or charged.
    Demand unplanned;
    /// The ID of the process that made the reservation, in that process's own PID namespace.
    int process = 0;
  };

  /// A request that is waiting for a floor.
  struct Waiter {
    std::string name;
    Demand floor;
    int process = 0;
  };

  Limits limits;
  /// The process ID of the member whose stated limit is in force, or zero unless that is another member.
  int host_limit_from = 0;
  int device_limit_from = 0;

  /// These six are sums over the holders.
  Demand reserved;
  Demand allocated;
  Demand floors;
  Demand idle;
  Demand outside_pools;
  Demand unplanned;

  /// The peak of `allocated`. In a named budget it is the highest value that this member has seen.
  Demand peak_allocated;
  /// The peak of `floors` if every request had been granted. Only a budget made by `within` or
  /// `within_ticket` records it.
  Demand peak_needed;
  /// The kernel reports memory pressure on the host.
  bool pressure = false;

  /// Holders with no memory are left out.
  std::vector<Holder> holders;
  std::vector<Waiter> waiters;
};

/// Describes one domain for a message: its limit, its holders, and what is idle or outside the pools.
[[nodiscard]] std::string describe(const BudgetSnapshot& snapshot, const Domain& domain);

}  // namespace tidepool
