#pragma once

#include <chrono>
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
}  // namespace detail

struct Limits {
  Bytes host;
  /// For each GPU.
  Bytes device;

  /// Four fifths of the host memory that is available now. For GPUs it is the same, or four fifths of the
  /// smallest
  /// one that has memory of its own.
  [[nodiscard]] static Limits automatic();

  [[nodiscard]] Bytes of(const Domain& domain) const { return domain.is_host() ? host : device; }
  bool operator==(const Limits&) const = default;
};

/// Who holds what, at one instant. These are accounted figures; none of them is observed from the kernel.
struct BudgetSnapshot {
  struct Holder {
    std::string name;
    Demand floor;
    /// Memory that exists now. What exceeds the floor is lent.
    Demand allocated;
  };

  Limits limits;
  /// What others cannot have: for each holder, the larger of its floor and its allocated memory.
  Demand reserved;
  Demand allocated;
  Demand peak_allocated;
  std::vector<Holder> holders;
  /// Requests that are waiting for a floor.
  std::size_t waiting = 0;
};

struct FloorRequest {
  /// Names the holder in snapshots and messages.
  std::string holder;
  Demand floor;
  /// Holders with the same group stop together, as the pools of one pipeline do, so none waits for another.
  std::string group;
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

  /// Accounts for memory that is about to be allocated. Within the floor this always succeeds; beyond it the
  /// bytes are lent if the budget has them. Never blocks.
  [[nodiscard]] Result<Charge> charge(const Demand& bytes);

  /// True while someone waits for a floor: what was lent should go back.
  [[nodiscard]] bool recalled() const;

 private:
  friend class Budget;
  explicit Reservation(std::shared_ptr<detail::Account> account);

  std::shared_ptr<detail::Account> account_;
};

/// A limit for each domain, shared by the pools and jobs of one process. Copies refer to the same budget.
/// Thread-safe.
class Budget {
 public:
  explicit Budget(Limits limits);

  /// A budget for the parts of one job. They draw on `reservation` first, and beyond it on whatever its
  /// budget has free. The reservation ends with the last copy of the new budget and the last charge made on
  /// it.
  [[nodiscard]] static Budget within(Reservation reservation);

  /// Reserves a floor in all of its domains at once, or reserves nothing. Fails with `budget_too_small` at
  /// once, with `budget_busy` when the wait runs out, and with `cancelled` when it is stopped.
  [[nodiscard]] Result<Reservation> reserve(FloorRequest request, const Wait& wait = {});

  [[nodiscard]] Limits limits() const;
  /// A lower limit takes nothing from a holder; it refuses more until the holders are back within it.
  void set_limits(Limits limits);

  [[nodiscard]] BudgetSnapshot snapshot() const;

  bool operator==(const Budget&) const = default;

 private:
  explicit Budget(std::shared_ptr<detail::Ledger> ledger);

  std::shared_ptr<detail::Ledger> ledger_;
};

}  // namespace tidepool
