#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <tidepool/pool/limits.h>
#include <tidepool/pool/reservation.h>
#include <tidepool/pool/snapshot.h>

namespace tidepool {

namespace detail {
class Ledger;
class Ticker;
}  // namespace detail

/// What `Budget::reserve` is asked for.
struct FloorRequest {
  /// Names the holder in snapshots and messages.
  std::string holder;
  /// It may be empty, and then all that the holder charges is lent.
  Demand floor;
  /// Holders of one process with the same group stop together, as the pools of one pipeline do, so none waits
  /// for another.
  std::string group;
  /// Its charges are the frames of a pool. This only sorts them in snapshots and messages.
  bool pool = false;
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

/// A limit for each domain, shared by pools and jobs. Copies refer to the same budget, which lasts until
/// they and all that was made from them are gone. Thread-safe; one that was moved from can only be assigned
/// to or destroyed.
class Budget {
 public:
  /// A name for `open` has from 1 to this many bytes, of any value.
  static constexpr std::size_t longest_name = 64;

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

  /// Those in force. A budget within another has that one's limits, and setting them sets that one's.
  [[nodiscard]] Limits limits() const;
  /// A lower limit recalls loans and takes no floor away; it refuses more until the holders are back within
  /// it. In a named budget this states this member's limits, and another member's may be lower.
  void set_limits(Limits limits);
  /// The same, with a figure that is empty left to the other members, or to `Limits::automatic()`.
  void state_limits(StatedLimits limits);
  /// What this member last stated.
  [[nodiscard]] StatedLimits stated_limits() const;

  /// Of all members of a named budget. A budget within another shows only its own parts.
  [[nodiscard]] BudgetSnapshot snapshot() const;

  /// Calls `release` about ten times a second for as long as memory is wanted, on a thread of its own and
  /// with no lock held. It may destroy charges and lower floors. What it throws is ignored.
  [[nodiscard]] Subscription on_reclaim(std::function<void(const Reclaim&)> release) const;

  /// Whether one is a copy of the other. Two members of a named budget are not.
  bool operator==(const Budget&) const = default;

 private:
  Budget(std::shared_ptr<detail::Ledger> ledger, std::shared_ptr<detail::Account> scope);

  std::shared_ptr<detail::Ledger> ledger_;
  /// The reservation that this budget is within; null for a whole budget.
  std::shared_ptr<detail::Account> scope_;
};

}  // namespace tidepool
