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

/// How long a request may wait for others to release memory. The default is not at all.
struct Wait {
  /// `std::chrono::milliseconds::max()` is for as long as it takes.
  std::chrono::milliseconds timeout{0};
  /// Ends the wait with `cancelled`.
  std::stop_token stop;
  /// Called once if the request has to wait, on the waiting thread and with no lock held.
  std::function<void(const Error& why)> on_wait;
};

/// Bytes of memory that exists. Destroy it when that memory is destroyed, on any thread; it may outlive its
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
  /// bytes are lent if the budget has them. It never waits for other holders, and fails with `budget_busy` or
  /// `budget_too_small` instead.
  [[nodiscard]] Result<Charge> charge(const Demand& bytes);

  /// Moves the part of the floor that is not charged to a new reservation, so that the charges made so far
  /// count beside that floor and not within it. The budget's sum stays the same.
  [[nodiscard]] Reservation split();

  /// Says how much of the charged memory nobody is using. This only shows in snapshots and messages.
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

}  // namespace tidepool
