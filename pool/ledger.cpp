#include "pool/ledger.h"

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>
#include <utility>

#include <unistd.h>

#include "pool/rules.h"

namespace tidepool::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Other processes send no signal when they release memory or die, so waiters also poll.
constexpr std::chrono::milliseconds recheck_interval = 50ms;
// A deadlock that involves charges must last this long, since loans and frames of an earlier format may still
// be freed. Any change in what the group holds restarts the timer.
constexpr std::chrono::milliseconds deadlock_grace = 3s;
// A deadlock of floors alone must last this long, since another member may be about to withdraw an increase.
constexpr std::chrono::milliseconds floor_deadlock_grace = 100ms;
// The budget may stay over its limit for this long, while recalled loans are returned.
constexpr auto over_limit_grace = 2s;
constexpr int max_attempts = 16;

/// A number that differs between processes, even after a fork and across PID namespaces.
std::uint64_t process_salt() {
  static const std::uint64_t seed = [] {
    std::random_device random;
    return std::uint64_t{random()} << 32U | random();
  }();
  return seed + (static_cast<std::uint64_t>(::getpid()) << 40U);
}

/// Returns an `id` that is unique across all processes. Thread-safe.
std::uint64_t new_reservation_id() {
  static std::atomic<std::uint64_t> count = 0;
  // IDs are odd, so that none is zero or equal to a group number.
  return (process_salt() + 2 * ++count) | 1U;
}

/// Returns the `group` for a name, or zero for an empty one. Each process gets a different number.
std::uint64_t group_number(const std::string& name) {
  return name.empty() ? 0 : (process_salt() ^ std::hash<std::string>{}(name)) << 1U;
}

}  // namespace

Ledger::Ledger(Limits limits) : stated_{limits.host, limits.device} {}

Ledger::Ledger(NamedMembership membership, StatedLimits stated)
    : stated_(stated), membership_(std::move(membership)) {
  // Memory that the members already use is no longer reported as available, so their earlier figure is used.
  automatic_ = membership_.automatic();
  if (!automatic_) {
    automatic_ = Limits::automatic();
  }
}

Result<std::shared_ptr<Ledger>> Ledger::join(const std::string& name, StatedLimits stated) {
  return NamedMembership::join(name).and_then([&](NamedMembership membership) {
    auto ledger = std::make_shared<Ledger>(std::move(membership), stated);
    const std::scoped_lock lock{ledger->mutex_};
    return ledger->publish_locked().map([&] { return ledger; });
  });
}

Ledger::Handle Ledger::open(const FloorRequest& request, std::uint64_t parent) {
  const std::scoped_lock lock{mutex_};
  const auto entry = entries_.insert(entries_.end(), {{.id = new_reservation_id(),
                                                       .parent = parent,
                                                       .group = group_number(request.group),
                                                       .name = request.holder,
                                                       .process = ::getpid(),
                                                       .pool = request.pool}});
  publish_and_notify_locked();
  return entry;
}

Ledger::Handle Ledger::split(Handle entry) {
  const std::scoped_lock lock{mutex_};
  ReservationRecord& old = entry->record;
  old.waits_for.reset();
  old.idle = {};
  ReservationRecord rest = old;
  rest.id = new_reservation_id();
  rest.floor = std::exchange(old.floor, {}) - old.allocated;
  rest.allocated = rest.unplanned = {};
  const auto added = entries_.insert(entries_.end(), {std::move(rest)});
  publish_and_notify_locked();
  return added;
}

void Ledger::close(Handle entry) {
  const std::scoped_lock lock{mutex_};
  entries_.erase(entry);
  publish_and_notify_locked();
}

Result<> Ledger::set_floor(Handle entry, const Demand& floor, const Wait& wait) {
  std::unique_lock lock{mutex_};
  const bool may_wait = wait.timeout > 0ms;
  Result<> outcome = may_wait ? try_or_queue_locked(*entry, floor, false)
                              : update_locked(*entry, floor, entry->record.allocated);
  const auto start = Clock::now();
  // This counts in milliseconds, because `milliseconds::max()` overflows the clock's own unit.
  const auto left = [&] {
    return wait.timeout - std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
  };
  if (may_wait && must_wait(outcome) && wait.on_wait) {
    lock.unlock();
    try {
      wait.on_wait(outcome.error());
    } catch (...) {
      lock.lock();
      dequeue_locked(*entry);
      throw;
    }
    lock.lock();
  }
  const auto settled = [&] { return !must_wait(outcome = try_or_queue_locked(*entry, floor, false)); };
  while (must_wait(outcome) && left() > 0ms) {
    if (!changed_.wait_for(lock, wait.stop, std::min(left(), recheck_interval), settled) &&
        wait.stop.stop_requested()) {
      outcome = fail(errc::cancelled, "cancelled while waiting for memory");
    }
  }
  dequeue_locked(*entry);
  return outcome;
}

Result<> Ledger::ask_for_floor(Handle entry, const Demand& floor) {
  const std::scoped_lock lock{mutex_};
  return try_or_queue_locked(*entry, floor, true);
}

Result<> Ledger::try_or_queue_locked(LocalEntry& entry, const Demand& floor, bool ordered_by_caller) {
  ReservationRecord& record = entry.record;
  Result<> outcome = update_locked(entry, floor, record.allocated);
  if (!must_wait(outcome)) {
    dequeue_locked(entry);
    return outcome;
  }
  const auto now = Clock::now();
  PendingFloor request = record.waits_for.value_or(PendingFloor{.since = now});
  request.floor = floor;
  request.ordered_by_caller = ordered_by_caller;
  request.renewed = now - request.renewed >= PendingFloor::renewal_interval ? now : request.renewed;
  if (std::exchange(record.waits_for, request) != request) {
    publish_and_notify_locked();
  }

  const LedgerView view = view_locked();
  const bool by_floors = is_deadlock_victim(view, record.id, LedgerView::SumMode::floors);
  if (!by_floors && !is_deadlock_victim(view, record.id, LedgerView::SumMode::everything)) {
    entry.deadlocked.reset();
  } else if (Demand held = view.held_by_group(view.index_of(record.id));
             !entry.deadlocked || entry.deadlocked->second != held) {
    entry.deadlocked = {now, std::move(held)};
  } else if (now - entry.deadlocked->first >= (by_floors ? floor_deadlock_grace : deadlock_grace)) {
    outcome = fail(explain_deadlock(view, record.id, std::move(outcome.error())));
    dequeue_locked(entry);
  }
  return outcome;
}

void Ledger::dequeue_locked(LocalEntry& entry) {
  entry.deadlocked.reset();
  if (std::exchange(entry.record.waits_for, std::nullopt)) {
    publish_and_notify_locked();
  }
}

void Ledger::release_floor(Handle entry) {
  const std::scoped_lock lock{mutex_};
  ReservationRecord& record = entry->record;
  record.floor = record.idle = record.unplanned = {};
  record.waits_for.reset();
  publish_and_notify_locked();
}

Result<> Ledger::charge(Handle entry, const Demand& bytes) {
  const std::scoped_lock lock{mutex_};
  return update_locked(*entry, entry->record.floor, entry->record.allocated + bytes);
}

void Ledger::refund(Handle entry, const Demand& bytes) {
  const std::scoped_lock lock{mutex_};
  entry->record.allocated = entry->record.allocated - bytes;
  publish_and_notify_locked();
}

void Ledger::report(Handle entry, Demand ReservationRecord::* figure, const Demand& bytes) {
  const std::scoped_lock lock{mutex_};
  if (entry->record.unplanned.empty()) {
    entry->over_limit_since.reset();
  }
  if (std::exchange(entry->record.*figure, bytes) != bytes) {
    publish_and_notify_locked();
    record_peaks_locked(*entry, {});
  }
}

Result<> Ledger::update_locked(LocalEntry& entry, const Demand& floor, const Demand& allocated) {
  ReservationRecord wanted = entry.record;
  const Demand before = larger_of(wanted.floor, wanted.allocated);
  wanted.floor = floor;
  wanted.allocated = allocated;
  wanted.since = before.empty() ? Clock::now() : wanted.since;

  Result<> result;
  if ((larger_of(floor, allocated) - before).empty()) {
    entry.record = std::move(wanted);
    publish_and_notify_locked();
  } else {
    result = increase_locked(entry, wanted);
  }
  if (result || result.error().shortfall) {
    record_peaks_locked(entry, result ? Demand{} : floor);
  }
  return result;
}

Result<> Ledger::increase_locked(LocalEntry& entry, const ReservationRecord& wanted) {
  const ReservationRecord before = entry.record;
  const auto check = [&] {
    return membership_.refresh().and_then(
        [&] { return check_increase(view_locked(), wanted.id, wanted.floor, wanted.allocated); });
  };
  for (int attempt = 1;; ++attempt) {
    Result<> result = check();
    if (!result) {
      return result;
    }
    entry.record = wanted;
    if (!membership_.named()) {
      return result;
    }
    result = publish_locked();
    entry.record = before;
    if (result = result.and_then(check); result) {
      entry.record = wanted;
      return result;
    }
    // This cannot run out of space: the state is no larger than the one that it replaces.
    (void)publish_locked();
    if (!must_wait(result) || attempt == max_attempts) {
      return result;
    }
    // The competing member may have withdrawn too, so retry after a pseudo-random delay.
    std::this_thread::sleep_for(std::chrono::microseconds{Clock::now().time_since_epoch().count() % 257});
  }
}

void Ledger::record_peaks_locked(const LocalEntry& entry, const Demand& refused_floor) {
  const LedgerView view = view_locked();
  peak_allocated_ = larger_of(std::move(peak_allocated_), snapshot_of(view).allocated);
  const auto find = [&](std::uint64_t id) {
    return std::ranges::find(entries_, id, [](const LocalEntry& other) { return other.record.id; });
  };
  for (auto scope = find(entry.record.parent); scope != entries_.end(); scope = find(scope->record.parent)) {
    const BudgetSnapshot within = snapshot_of(view, scope->record.id);
    scope->peak_allocated = larger_of(scope->peak_allocated, within.allocated);
    scope->peak_needed = larger_of(scope->peak_needed, within.floors + (refused_floor - entry.record.floor));
  }
}

Result<> Ledger::check_unplanned(Handle entry) {
  const std::scoped_lock lock{mutex_};
  const LedgerView view = refreshed_view_locked();
  const Result<> with_loans =
      detail::check_unplanned(view, entry->record.id, LedgerView::SumMode::everything);
  const auto now = Clock::now();
  entry->over_limit_since = with_loans ? std::nullopt : std::optional{entry->over_limit_since.value_or(now)};
  return now - entry->over_limit_since.value_or(now) >= over_limit_grace
             ? with_loans
             : detail::check_unplanned(view, entry->record.id, LedgerView::SumMode::floors);
}

bool Ledger::recalls(Handle entry) {
  const std::scoped_lock lock{mutex_};
  const ReservationRecord& record = entry->record;
  const bool on_host = (record.floor + record.allocated)[Domain::host()] > Bytes{};
  return (on_host && pressure_.high()) || detail::recalls(refreshed_view_locked(), record.id);
}

Reclaim Ledger::shortage() {
  const std::scoped_lock lock{mutex_};
  return {detail::shortage(refreshed_view_locked()), pressure_.high()};
}

Limits Ledger::limits() {
  const std::scoped_lock lock{mutex_};
  (void)membership_.refresh();
  return limits_locked().limits;
}

StatedLimits Ledger::stated_limits() {
  const std::scoped_lock lock{mutex_};
  return stated_;
}

void Ledger::state_limits(StatedLimits stated) {
  std::unique_lock lock{mutex_};
  if (!automatic_ && (!stated.host || !stated.device)) {
    lock.unlock();  // Querying the GPUs can take seconds.
    const Limits found = Limits::automatic();
    lock.lock();
    automatic_ = automatic_.value_or(found);
  }
  stated_ = stated;
  publish_and_notify_locked();
}

BudgetSnapshot Ledger::snapshot(std::optional<Handle> scope) {
  const std::scoped_lock lock{mutex_};
  BudgetSnapshot result = snapshot_of(refreshed_view_locked(), scope ? (*scope)->record.id : 0);
  Demand& peak = scope ? (*scope)->peak_allocated : peak_allocated_;
  result.peak_allocated = peak = larger_of(peak, result.allocated);
  result.peak_needed = scope ? (*scope)->peak_needed : Demand{};
  result.pressure = pressure_.high();
  return result;
}

LimitsInForce Ledger::limits_locked() const {
  return membership_.limits(stated_, automatic_.value_or(Limits{}));
}

LedgerView Ledger::view_locked() const {
  std::vector<ReservationRecord> all = membership_.records(Clock::now());
  std::ranges::transform(entries_, std::back_inserter(all), &LocalEntry::record);
  return LedgerView{limits_locked(), std::move(all)};
}

LedgerView Ledger::refreshed_view_locked() {
  (void)membership_.refresh();
  return view_locked();
}

Result<> Ledger::publish_locked() {
  if (!membership_.named()) {
    return {};
  }
  MemberState state{::getpid(), stated_, *automatic_, {}};
  std::ranges::transform(entries_, std::back_inserter(state.records), &LocalEntry::record);
  return membership_.publish(state);
}

void Ledger::publish_and_notify_locked() {
  (void)publish_locked();
  changed_.notify_all();
}

}  // namespace tidepool::detail
