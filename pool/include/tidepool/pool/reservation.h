#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>

#include <tidepool/pool/domain.h>
#include <tidepool/pool/error.h>

namespace tidepool {

namespace detail {
class Account;
}  // namespace detail

/// How long a request may wait for other holders to release memory. By default it does not wait.
struct Wait {
  /// `std::chrono::milliseconds::max()` waits indefinitely.
  std::chrono::milliseconds timeout{0};
  /// Ends the wait with `cancelled`.
  std::stop_token stop;
  /// Called once if the request has to wait, on the waiting thread and with no lock held.
  std::function<void(const Error& why)> on_wait;
};

/// Accounts for allocated memory. Destroy it, on any thread, when that memory is freed. It may outlive its
/// reservation and its budget.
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

/// A floor that is guaranteed until this object is destroyed. Reserving allocates nothing. Thread-safe. A
/// moved-from reservation can only be assigned to or destroyed.
class Reservation {
 public:
  Reservation(Reservation&&) noexcept = default;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation();

  /// Changes the floor in all domains or none, and fails as `Budget::reserve` does. Lowering always succeeds.
  [[nodiscard]] Result<> set_floor(const Demand& floor, const Wait& wait = {});

  /// A non-blocking `set_floor`. After `budget_busy` the request stays queued and recalls loans, until a
  /// repeated call succeeds or `set_floor` is called. Repeat the call at least once a second. The queued
  /// request delays only other members of a named budget, because a caller that asks for several floors
  /// orders them itself.
  [[nodiscard]] Result<> ask_for_floor(const Demand& floor);

  /// Accounts for memory that is about to be allocated. Within the floor this always succeeds; beyond it the
  /// bytes are lent if the budget has them. It never waits for other holders, and fails with `budget_busy` or
  /// `budget_too_small` instead.
  [[nodiscard]] Result<Charge> charge(const Demand& bytes);

  /// Moves the uncharged part of the floor to a new reservation, so that existing charges do not use up the
  /// new floor. The budget's total stays the same.
  [[nodiscard]] Reservation split();

  /// Reports how much of the charged memory is not in use. This only shows in snapshots and messages.
  void report_idle(const Demand& bytes);
  /// Reports the holder's observed usage beyond its floor and its charges. That memory is already allocated,
  /// so it counts even past the limit, and is unavailable to others until a lower figure is reported.
  void report_unplanned(const Demand& bytes);

  /// Fails with `over_budget` if this holder has the most unplanned memory, and unplanned memory either cuts
  /// into reserved floors or has kept the budget over its limit for two seconds.
  [[nodiscard]] Result<> check_unplanned() const;

  /// Whether the holder should return its loans. It should while that would let a waiting floor be granted,
  /// while the budget is over its limit, and while the kernel reports memory pressure.
  [[nodiscard]] bool recalled() const;

  /// Identifies this reservation to `Budget::within_ticket`.
  [[nodiscard]] std::uint64_t ticket() const;

 private:
  friend class Budget;
  explicit Reservation(std::shared_ptr<detail::Account> account);

  std::shared_ptr<detail::Account> account_;
};

}  // namespace tidepool
