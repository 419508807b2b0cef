#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <tidepool/pool/domain.h>
#include <tidepool/pool/error.h>

namespace tidepool {

namespace detail {
class Account;
class Ledger;
class Ticker;
}  // namespace detail

struct Limits {
  Bytes host;
  /// For each GPU.
  Bytes device;

  /// Four fifths of the host memory that is available now, within the limits of this process's cgroups. For
  /// GPUs it is the same, or four fifths of the smallest one that has memory of its own.
  [[nodiscard]] static Limits automatic();

  [[nodiscard]] Bytes of(const Domain& domain) const { return domain.is_host() ? host : device; }
  bool operator==(const Limits&) const = default;
};

/// What one member of a named budget says that its limits are. An empty figure leaves it to the others.
struct StatedLimits {
  std::optional<Bytes> host;
  std::optional<Bytes> device;

  bool operator==(const StatedLimits&) const = default;
};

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

  struct Waiter {
    std::string name;
    Demand floor;
    int process = 0;
  };

  Limits limits;
  /// Sums over the holders, as are `floors` and the three after it.
  Demand reserved;
  Demand allocated;
  /// In a named budget, the most that this member has seen.
  Demand peak_allocated;
  std::vector<Holder> holders;
  /// Requests that are waiting for a floor.
  std::size_t waiting = 0;
  Demand floors;
  Demand idle;
  Demand outside_pools;
  Demand unplanned;
  /// The most that floors have come to, or would have if every request had been granted. Only a budget made
  /// by `within` or `within_ticket` keeps it.
  Demand peak_needed;
  /// The kernel says that host memory is short.
  bool pressure = false;
  /// The requests that `waiting` counts.
  std::vector<Waiter> waiters;
  /// The process of another member whose stated limit is the one that holds; zero if there is none.
  int host_limit_from = 0;
  int device_limit_from = 0;
};

/// For messages: the limit in a domain, who holds what there, what is idle and what is outside the pools.
[[nodiscard]] std::string describe(const BudgetSnapshot& snapshot, const Domain& domain);

struct FloorRequest {
  /// Names the holder in snapshots and messages.
  std::string holder;
  Demand floor;
  /// Holders of one process with the same group stop together, as the pools of one pipeline do, so none waits
  /// for another.
  std::string group;
  /// Its charges are the frames of a pool. This only sorts them in snapshots and messages.
  bool pool = false;
};

/// How long a request may wait for others to release memory. The default is not at all.
struct Wait {
  std::chrono::milliseconds timeout{0};
  /// Ends the wait with `cancelled`.
  std::stop_token stop;
  /// Called once if the request has to wait, on the waiting thread and with no lock held.
  std::function<void(const Error& why)> on_wait;
};

/// Bytes of memory that exists. Destroy it when that memory is destroyed; it may outlive its reservation and
/// its budget.
class Charge {
 public:
  Charge(Charge&&) noexcept = default;
  Charge& operator=(Charge&& other) noexcept;
  ~Charge();

 private:
  friend class Reservation;
  Charge(std::shared_ptr<detail::Account> account, Demand bytes);

  std::shared_ptr<detail::Account> account_;
  Demand bytes_;
};

/// A floor that is guaranteed until this is destroyed. Reserving allocates nothing. Thread-safe; one that was
/// moved from can only be assigned to or destroyed.
class Reservation {
 public:
  Reservation(Reservation&&) noexcept = default;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation();

  /// Changes the floor, whole or not at all; fails as `Budget::reserve` does. Lowering it always succeeds.
  [[nodiscard]] Result<> set_floor(const Demand& floor, const Wait& wait = {});

  /// `set_floor` for a caller that cannot block. After `budget_busy` the request keeps its place in line and
  /// recalls loans, until a repeat of this call succeeds or `set_floor` is called. Repeat it at least once a
  /// second. It holds back only other members of a named budget, since a caller that asks for several floors
  /// orders them itself.
  [[nodiscard]] Result<> ask_for_floor(const Demand& floor);

  /// Accounts for memory that is about to be allocated. Within the floor this always succeeds; beyond it the
  /// bytes are lent if the budget has them. Never blocks.
  [[nodiscard]] Result<Charge> charge(const Demand& bytes);

  /// Moves the part of the floor that is not charged to a new reservation, so that the charges made so far
  /// count beside that floor and not within it. The budget's sum stays the same.
  [[nodiscard]] Reservation split();

  /// Says how much of the charged memory nobody is using.
  void report_idle(const Demand& bytes);
  /// Says how much the holder has been seen to use beyond its floor and its charges. That memory exists, so
  /// it counts even past the limit, and keeps others out until a lower figure is reported.
  void report_unplanned(const Demand& bytes);

  /// Fails with `over_budget` when unplanned memory has taken what was promised to floors, or has kept the
  /// budget over its limit for two seconds, and this holder has the most.
  [[nodiscard]] Result<> check_unplanned() const;

  /// True while what was lent should go back: that would let in a floor which someone waits for, the budget
  /// is over its limit, or the kernel says that memory is short.
  [[nodiscard]] bool recalled() const;

  /// Names this reservation to `Budget::within_ticket`.
  [[nodiscard]] std::uint64_t ticket() const;

 private:
  friend class Budget;
  explicit Reservation(std::shared_ptr<detail::Account> account);

  std::shared_ptr<detail::Account> account_;
};

/// A request to release whatever can be spared.
struct Reclaim {
  /// What is missing for those who wait, or held beyond the limits.
  Demand bytes;
  /// The kernel says that host memory is short, by no particular amount.
  bool pressure = false;
};

/// Keeps a callback registered. Its destructor waits for a call in progress, unless that call is what
/// destroys it.
class Subscription {
 public:
  Subscription() = default;
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription&&) noexcept = default;
  ~Subscription() = default;

 private:
  friend class Budget;
  explicit Subscription(std::shared_ptr<detail::Ticker> ticker) : ticker_(std::move(ticker)) {}

  std::shared_ptr<detail::Ticker> ticker_;
};

/// A limit for each domain, shared by pools and jobs. Copies refer to the same budget. Thread-safe.
class Budget {
 public:
  /// A budget of this process alone.
  explicit Budget(Limits limits);

  /// Joins the budget that this user's processes share under `name`, and creates it if there is none. Each
  /// call makes a member, which lasts as long as its reservations and charges do, or its process. In each
  /// domain the limit is the smallest that a present member states; while none does, it is
  /// `Limits::automatic()` as the first member found it. Fails with `budget_unavailable`. A child made by
  /// `fork` must open the budget anew.
  [[nodiscard]] static Result<Budget> open(const std::string& name, StatedLimits limits = {});

  /// A budget for the parts of one job. They draw on `reservation` first, and beyond it on whatever its
  /// budget has free. The reservation ends with the last copy of the new budget and the last charge made on
  /// it.
  [[nodiscard]] static Budget within(Reservation reservation);

  /// The same for a reservation that is held elsewhere, as by another member of a named budget. Once that has
  /// ended, the parts keep what they hold and count by themselves.
  [[nodiscard]] Budget within_ticket(std::uint64_t ticket, std::string holder) const;

  /// Reserves a floor in all of its domains at once, or reserves nothing. A newcomer passes a request that
  /// waits only if that leaves room for it. Fails with `budget_too_small` at once, with `budget_busy` when
  /// the wait runs out, and with `cancelled` when it is stopped. Of holders that wait for each other's
  /// memory, the last to ask fails with `budget_deadlock`.
  [[nodiscard]] Result<Reservation> reserve(FloorRequest request, const Wait& wait = {});

  [[nodiscard]] Limits limits() const;
  /// A lower limit recalls loans and takes no floor away; it refuses more until the holders are back within
  /// it. In a named budget these state this member's limits. A budget within another has that one's limits.
  void set_limits(Limits limits);
  void state_limits(StatedLimits limits);
  [[nodiscard]] StatedLimits stated_limits() const;

  [[nodiscard]] BudgetSnapshot snapshot() const;

  /// Calls `release` about ten times a second for as long as memory is wanted, on a thread of its own and
  /// with no lock held. It may destroy charges and lower floors. What it throws is ignored.
  [[nodiscard]] Subscription on_reclaim(std::function<void(const Reclaim&)> release) const;

  bool operator==(const Budget&) const = default;

 private:
  Budget(std::shared_ptr<detail::Ledger> ledger, std::shared_ptr<detail::Account> scope);

  std::shared_ptr<detail::Ledger> ledger_;
  /// The reservation that this budget is within; null for a whole budget.
  std::shared_ptr<detail::Account> scope_;
};

}  // namespace tidepool
