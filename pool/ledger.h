#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include <tidepool/pool/budget.h>

#include "pool/backends/host/pressure.h"
#include "pool/books.h"
#include "pool/named/members.h"

namespace tidepool::detail {

/// One member's holdings in a budget, and the waiting for it. rules.h has the rules. Thread-safe; no callback
/// runs under its lock.
///
/// Members of a named budget share no lock, so none can block the others by dying or being stopped. A member
/// that wants more first posts the larger figure and then reads the others' again, and withdraws it if the
/// sum does not fit. Of two that race, at least one sees the other.
class Ledger {
 public:
  struct Entry {
    Holding holding;
    /// Of the entries within this one.
    Demand peak_allocated;
    Demand peak_needed;
    /// Since when it has been the one to give way, with its party holding just this much.
    std::optional<std::pair<Holding::Time, Demand>> deadlocked;
    /// Since when its unplanned memory has kept the budget over its limit.
    std::optional<Holding::Time> overdrawn;
  };
  using Handle = std::list<Entry>::iterator;

  explicit Ledger(Limits limits);
  /// For `join`.
  Ledger(Members members, StatedLimits stated);
  [[nodiscard]] static Result<std::shared_ptr<Ledger>> join(const std::string& name, StatedLimits stated);

  [[nodiscard]] Handle open(const FloorRequest& request, std::uint64_t parent);
  /// A new entry, with the part of this one's floor that is not allocated.
  [[nodiscard]] Handle split(Handle entry);
  void close(Handle entry);

  [[nodiscard]] Result<> set_floor(Handle entry, const Demand& floor, const Wait& wait);
  [[nodiscard]] Result<> ask_for_floor(Handle entry, const Demand& floor);
  /// Ends all that does not belong to a charge.
  void give_up(Handle entry);
  [[nodiscard]] Result<> charge(Handle entry, const Demand& bytes);
  void refund(Handle entry, const Demand& bytes);
  void report(Handle entry, Demand Holding::* figure, const Demand& bytes);

  [[nodiscard]] Result<> check_unplanned(Handle entry);
  [[nodiscard]] bool recalls(Handle entry);
  [[nodiscard]] Reclaim shortage();

  [[nodiscard]] Limits limits();
  [[nodiscard]] StatedLimits stated_limits();
  void state_limits(StatedLimits stated);
  /// Of the entries within `scope`, or of the whole budget.
  [[nodiscard]] BudgetSnapshot snapshot(std::optional<Handle> scope);

 private:
  /// The one place where an entry comes to hold more. It applies both figures or changes nothing.
  Result<> update_locked(Entry& entry, const Demand& floor, const Demand& allocated);
  Result<> claim_locked(Entry& entry, const Holding& claim);
  /// One attempt of a request that stays in line while the budget is busy.
  Result<> try_in_line_locked(Entry& entry, const Demand& floor, bool ordered_by_caller);
  void leave_line_locked(Entry& entry);
  void record_peaks_locked(const Entry& entry, const Demand& refused_floor);

  [[nodiscard]] LimitsInForce limits_locked() const;
  /// By the last reading of the other members, and by a new one if that can be had.
  [[nodiscard]] Books books_locked() const;
  [[nodiscard]] Books fresh_books_locked();
  Result<> post_locked();
  /// For a change that cannot be refused. If it cannot be posted, the others see it with the next one that
  /// can.
  void announce_locked();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  StatedLimits stated_;
  /// Found when it is first needed, and then kept: later it would leave out what the holders use.
  std::optional<Limits> automatic_;
  std::list<Entry> entries_;
  Demand peak_allocated_;
  host::PressureGauge pressure_;
  Members members_;
};

}  // namespace tidepool::detail
