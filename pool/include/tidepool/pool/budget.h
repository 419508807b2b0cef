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

/// The arguments of `Budget::reserve`.
struct FloorRequest {
  /// Names the holder in snapshots and messages.
  std::string holder;
  /// The floor may be empty, in which case every charge of the holder is a loan.
  Demand floor;
  /// Holders in one process that have the same group finish together, as the pools of one pipeline do. So one
  /// of them never waits for another's memory.
  std::string group;
  /// The holder is a frame pool. This affects only how snapshots and messages classify its memory.
  bool pool = false;
};

/// A request to release whatever can be spared.
struct Reclaim {
  /// The bytes that waiting requests lack, or by which the budget exceeds its limits.
  Demand bytes;
  /// The kernel reports memory pressure on the host, which comes with no amount.
  bool pressure = false;
};

/// Keeps a callback registered. The destructor waits for a running callback, unless the callback calls it.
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

/// A limit for each domain, shared by pools and jobs. Copies refer to the same budget, which lives as long as
/// any copy, reservation or charge. Thread-safe. Once moved from, it can only be assigned to or destroyed.
class Budget {
 public:
  /// The maximum length of a name for `open`. A name must not be empty, and may contain any bytes.
  static constexpr std::size_t longest_name = 64;

  /// Creates a budget that is private to this process.
  explicit Budget(Limits limits);

  /// Joins the budget that this user's processes share under `name`, and creates it if necessary. Each call
  /// adds a member, which stays until the budget object, its reservations and its charges are destroyed, or
  /// its process ends.
  ///
  /// In each domain the limit is the smallest that any current member states. If none states one, it is the
  /// result of `Limits::automatic()` when the first member joined. Fails with `budget_unavailable`. A child
  /// made by `fork` must open the budget again.
  [[nodiscard]] static Result<Budget> open(const std::string& name, StatedLimits limits = {});

  /// Creates a nested budget for the parts of one job. They use `reservation` first, and then whatever the
  /// outer budget has free. The reservation ends with the nested budget's last copy and last charge.
  [[nodiscard]] static Budget within(Reservation reservation);

  /// Like `within`, for a reservation that is held elsewhere, such as by another member of a named budget. If
  /// that reservation is released, the parts keep their memory and count directly against the budget.
  [[nodiscard]] Budget within_ticket(std::uint64_t ticket, std::string holder) const;

  /// Reserves a floor in all of its domains at once, or reserves nothing. A new request overtakes a waiting
  /// one only if it leaves room for it. Fails at once with `budget_too_small`, with `budget_busy` when the
  /// wait times out, and with `cancelled` when it is stopped. If holders wait for each other's memory, the
  /// one that asked last fails with `budget_deadlock`.
  [[nodiscard]] Result<Reservation> reserve(FloorRequest request, const Wait& wait = {});

  /// The limits in force. A nested budget reads and sets the limits of the outer one.
  [[nodiscard]] Limits limits() const;
  /// Lowering a limit recalls loans but takes no floor away; growth is refused until usage is back within it.
  /// In a named budget this sets only this member's stated limits, and another member's may be lower.
  void set_limits(Limits limits);
  /// Like `set_limits`, but an empty limit is left to the other members, or else to `Limits::automatic()`.
  void state_limits(StatedLimits limits);
  /// The limits that this member last stated.
  [[nodiscard]] StatedLimits stated_limits() const;

  /// The snapshot covers all members of a named budget. That of a nested budget shows only its own holders.
  [[nodiscard]] BudgetSnapshot snapshot() const;

  /// Calls `release` about ten times a second while memory is short, on a dedicated thread and with no lock
  /// held. The callback may destroy charges and lower floors. Its exceptions are ignored.
  [[nodiscard]] Subscription on_reclaim(std::function<void(const Reclaim&)> release) const;

  /// Copies of one budget are equal. Two members of a named budget are not.
  bool operator==(const Budget&) const = default;

 private:
  Budget(std::shared_ptr<detail::Ledger> ledger, std::shared_ptr<detail::Account> scope);

  std::shared_ptr<detail::Ledger> ledger_;
  /// The reservation that a nested budget draws on; null for a top-level budget.
  std::shared_ptr<detail::Account> scope_;
};

}  // namespace tidepool
