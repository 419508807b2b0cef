#pragma once

#include <string>
#include <vector>

#include <tidepool/pool/limits.h>

namespace tidepool {

/// Who holds what, at one instant. These are the holders' own figures; the budget observes nothing itself.
struct BudgetSnapshot {
  /// A holder's figures include those of the reservations within it.
  struct Holder {
    std::string name;
    Demand floor;
    /// Memory that exists now. What exceeds the floor is lent.
    Demand allocated;
    /// What others cannot have: the larger of the two above, and what is unplanned.
    Demand reserved;
    /// Reserved and not in use: the part of a floor that is not allocated, and frames that wait in a pool.
    Demand idle;
    /// Allocated by codecs, drivers and other allocators, and what is unplanned.
    Demand outside_pools;
    /// Seen to be in use beyond all that was reserved or charged.
    Demand unplanned;
    /// The process that made the reservation, by the number that it has in its own namespace.
    int process = 0;
  };

  /// A request that is waiting for a floor.
  struct Waiter {
    std::string name;
    Demand floor;
    int process = 0;
  };

  Limits limits;
  /// The process of another member whose stated limit is the one that holds; zero if there is none.
  int host_limit_from = 0;
  int device_limit_from = 0;

  /// These six are sums over the holders.
  Demand reserved;
  Demand allocated;
  Demand floors;
  Demand idle;
  Demand outside_pools;
  Demand unplanned;

  /// The most that `allocated` has been. In a named budget, the most that this member has seen.
  Demand peak_allocated;
  /// The most that floors have come to, or would have if every request had been granted. Only a budget made
  /// by `within` or `within_ticket` keeps it.
  Demand peak_needed;
  /// The kernel says that host memory is short.
  bool pressure = false;

  /// Those that hold nothing are left out.
  std::vector<Holder> holders;
  std::vector<Waiter> waiters;
};

/// For messages: the limit in a domain, who holds what there, what is idle and what is outside the pools.
[[nodiscard]] std::string describe(const BudgetSnapshot& snapshot, const Domain& domain);

}  // namespace tidepool
