#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include <tidepool/pool/budget.h>

#include "pool/backends/host/pressure.h"
#include "pool/ledger_view.h"
#include "pool/named/membership.h"

namespace tidepool::detail {

/// Keeps one member's reservations in a budget, and makes requests wait for memory. The rules are in rules.h.
/// Thread-safe; no callback runs under its lock.
///
/// Members of a named budget share no lock, so one that dies or is stopped cannot block the others. To take
/// more memory, a member publishes its larger figure, reads the others' again, and withdraws if the sum does
/// not fit. If two members race, at least one sees the other.
class Ledger {
 public:
  struct LocalEntry {
    ReservationRecord record;
    /// The peaks of the reservations nested in this one.
    Demand peak_allocated;
    Demand peak_needed;
    /// When this entry became the victim of a deadlock, and what its group held then.
    std::optional<std::pair<MonotonicTime, Demand>> deadlocked;
    /// When its unplanned memory began to keep the budget over its limit.
    std::optional<MonotonicTime> over_limit_since;
  };
  using Handle = std::list<LocalEntry>::iterator;

  explicit Ledger(Limits limits);
  /// Only `join` should call this constructor.
  Ledger(NamedMembership membership, StatedLimits stated);
  [[nodiscard]] static Result<std::shared_ptr<Ledger>> join(const std::string& name, StatedLimits stated);

  [[nodiscard]] Handle open(const FloorRequest& request, std::uint64_t parent);
  /// Moves the unallocated part of an entry's floor to a new entry.
  [[nodiscard]] Handle split(Handle entry);
  void close(Handle entry);

  [[nodiscard]] Result<> set_floor(Handle entry, const Demand& floor, const Wait& wait);
  [[nodiscard]] Result<> ask_for_floor(Handle entry, const Demand& floor);
  /// Clears everything in an entry except its charges.
  void release_floor(Handle entry);
  [[nodiscard]] Result<> charge(Handle entry, const Demand& bytes);
  void refund(Handle entry, const Demand& bytes);
  void report(Handle entry, Demand ReservationRecord::* figure, const Demand& bytes);

  [[nodiscard]] Result<> check_unplanned(Handle entry);
  [[nodiscard]] bool recalls(Handle entry);
  [[nodiscard]] Reclaim shortage();

  [[nodiscard]] Limits limits();
  [[nodiscard]] StatedLimits stated_limits();
  void state_limits(StatedLimits stated);
  /// The snapshot covers the entries nested in `scope`, or else the whole budget.
  [[nodiscard]] BudgetSnapshot snapshot(std::optional<Handle> scope);

 private:
  /// Sets both figures or changes nothing. Every increase of a floor or a charge goes through here.
  Result<> update_locked(LocalEntry& entry, const Demand& floor, const Demand& allocated);
  Result<> increase_locked(LocalEntry& entry, const ReservationRecord& wanted);
  /// Tries once to set the floor. If the budget is busy, the request stays queued.
  Result<> try_or_queue_locked(LocalEntry& entry, const Demand& floor, bool ordered_by_caller);
  void dequeue_locked(LocalEntry& entry);
  void record_peaks_locked(const LocalEntry& entry, const Demand& refused_floor);

  [[nodiscard]] LimitsInForce limits_locked() const;
  /// The first uses the other members' states as last read; the second tries to read them again.
  [[nodiscard]] LedgerView view_locked() const;
  [[nodiscard]] LedgerView refreshed_view_locked();
  Result<> publish_locked();
  /// Publishes a change that cannot be refused, and wakes the waiters. If publishing fails, the other members
  /// see the change with the next one that succeeds.
  void publish_and_notify_locked();

  std::mutex mutex_;
  std::condition_variable_any changed_;
  StatedLimits stated_;
  /// Computed once, when first needed: a later reading would exclude what the holders already use.
  std::optional<Limits> automatic_;
  std::list<LocalEntry> entries_;
  Demand peak_allocated_;
  host::PressureGauge pressure_;
  NamedMembership membership_;
};

}  // namespace tidepool::detail
