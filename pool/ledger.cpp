#include "pool/ledger.h"

#include <algorithm>
#include <thread>
#include <utility>

#include <unistd.h>

#include "pool/rules.h"

namespace tidepool::detail {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Another process signals nothing when it releases memory or dies, so waiters also look by the clock.
constexpr std::chrono::milliseconds recheck_interval = 50ms;
// Time for loans and the frames of an earlier format to come back, each of which starts it anew.
constexpr std::chrono::milliseconds deadlock_confirmed = 3s;
// Time for a claim that another member is about to withdraw.
constexpr std::chrono::milliseconds claims_settled = 100ms;
// Time for recalled loans to come back.
constexpr auto overdraft_confirmed = 2s;
constexpr int most_claims = 16;

}  // namespace

Ledger::Ledger(Limits limits) : stated_{limits.host, limits.device} {}

Ledger::Ledger(Members members, StatedLimits stated) : stated_(stated), members_(std::move(members)) {
  // What is available now leaves out what the members already use, so their figure is the one to go by.
  automatic_ = members_.automatic();
  if (!automatic_) {
    automatic_ = Limits::automatic();
  }
}

Result<std::shared_ptr<Ledger>> Ledger::join(const std::string& name, StatedLimits stated) {
  return Members::join(name).and_then([&](Members members) {
    auto ledger = std::make_shared<Ledger>(std::move(members), stated);
    const std::scoped_lock lock{ledger->mutex_};
    return ledger->post_locked().map([&] { return ledger; });
  });
}

Ledger::Handle Ledger::open(const FloorRequest& request, std::uint64_t parent) {
  const std::scoped_lock lock{mutex_};
  const auto entry = entries_.insert(entries_.end(), {{.id = new_holding_id(),
                                                       .parent = parent,
                                                       .group = group_number(request.group),
                                                       .name = request.holder,
                                                       .process = ::getpid(),
                                                       .pool = request.pool}});
  announce_locked();
  return entry;
}

Ledger::Handle Ledger::split(Handle entry) {
  const std::scoped_lock lock{mutex_};
  Holding& old = entry->holding;
  old.waits_for.reset();
  old.idle = {};
  Holding rest = old;
  rest.id = new_holding_id();
  rest.floor = std::exchange(old.floor, {}) - old.allocated;
  rest.allocated = rest.unplanned = {};
  const auto added = entries_.insert(entries_.end(), {std::move(rest)});
  announce_locked();
  return added;
}

void Ledger::close(Handle entry) {
  const std::scoped_lock lock{mutex_};
  entries_.erase(entry);
  announce_locked();
}

Result<> Ledger::set_floor(Handle entry, const Demand& floor, const Wait& wait) {
  std::unique_lock lock{mutex_};
  const bool may_wait = wait.timeout > 0ms;
  Result<> outcome = may_wait ? try_in_line_locked(*entry, floor, false)
                              : update_locked(*entry, floor, entry->holding.allocated);
  const auto start = Clock::now();
  // In milliseconds, since a timeout of `milliseconds::max()` does not fit the clock's own unit.
  const auto left = [&] {
    return wait.timeout - std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
  };
  if (may_wait && must_wait(outcome) && wait.on_wait) {
    lock.unlock();
    try {
      wait.on_wait(outcome.error());
    } catch (...) {
      lock.lock();
      leave_line_locked(*entry);
      throw;
    }
    lock.lock();
  }
  const auto settled = [&] { return !must_wait(outcome = try_in_line_locked(*entry, floor, false)); };
  while (must_wait(outcome) && left() > 0ms) {
    if (!changed_.wait_for(lock, wait.stop, std::min(left(), recheck_interval), settled) &&
        wait.stop.stop_requested()) {
      outcome = fail(errc::cancelled, "cancelled while waiting for memory");
    }
  }
  leave_line_locked(*entry);
  return outcome;
}

Result<> Ledger::ask_for_floor(Handle entry, const Demand& floor) {
  const std::scoped_lock lock{mutex_};
  return try_in_line_locked(*entry, floor, true);
}

Result<> Ledger::try_in_line_locked(Entry& entry, const Demand& floor, bool ordered_by_caller) {
  Holding& holding = entry.holding;
  Result<> outcome = update_locked(entry, floor, holding.allocated);
  if (!must_wait(outcome)) {
    leave_line_locked(entry);
    return outcome;
  }
  const auto now = Clock::now();
  Holding::Request request = holding.waits_for.value_or(Holding::Request{.since = now});
  request.floor = floor;
  request.ordered_by_caller = ordered_by_caller;
  request.renewed = now - request.renewed >= Holding::Request::renewal ? now : request.renewed;
  if (std::exchange(holding.waits_for, request) != request) {
    announce_locked();
  }

  const Books books = books_locked();
  const bool by_floors = must_give_way(books, holding.id, Books::Count::floors);
  if (!by_floors && !must_give_way(books, holding.id, Books::Count::everything)) {
    entry.deadlocked.reset();
  } else if (Demand held = books.held_by_party(books.index_of(holding.id));
             !entry.deadlocked || entry.deadlocked->second != held) {
    entry.deadlocked = {now, std::move(held)};
  } else if (now - entry.deadlocked->first >= (by_floors ? claims_settled : deadlock_confirmed)) {
    outcome = fail(explain_deadlock(books, holding.id, std::move(outcome.error())));
    leave_line_locked(entry);
  }
  return outcome;
}

void Ledger::leave_line_locked(Entry& entry) {
  entry.deadlocked.reset();
  if (std::exchange(entry.holding.waits_for, std::nullopt)) {
    announce_locked();
  }
}

void Ledger::give_up(Handle entry) {
  const std::scoped_lock lock{mutex_};
  Holding& holding = entry->holding;
  holding.floor = holding.idle = holding.unplanned = {};
  holding.waits_for.reset();
  announce_locked();
}

Result<> Ledger::charge(Handle entry, const Demand& bytes) {
  const std::scoped_lock lock{mutex_};
  return update_locked(*entry, entry->holding.floor, entry->holding.allocated + bytes);
}

void Ledger::refund(Handle entry, const Demand& bytes) {
  const std::scoped_lock lock{mutex_};
  entry->holding.allocated = entry->holding.allocated - bytes;
  announce_locked();
}

void Ledger::report(Handle entry, Demand Holding::* figure, const Demand& bytes) {
  const std::scoped_lock lock{mutex_};
  if (entry->holding.unplanned.empty()) {
    entry->overdrawn.reset();
  }
  if (std::exchange(entry->holding.*figure, bytes) != bytes) {
    announce_locked();
    record_peaks_locked(*entry, {});
  }
}

Result<> Ledger::update_locked(Entry& entry, const Demand& floor, const Demand& allocated) {
  Holding claim = entry.holding;
  const Demand before = larger_of(claim.floor, claim.allocated);
  claim.floor = floor;
  claim.allocated = allocated;
  claim.since = before.empty() ? Clock::now() : claim.since;

  Result<> verdict;
  if ((larger_of(floor, allocated) - before).empty()) {
    entry.holding = std::move(claim);
    announce_locked();
  } else {
    verdict = claim_locked(entry, claim);
  }
  if (verdict || verdict.error().shortfall) {
    record_peaks_locked(entry, verdict ? Demand{} : floor);
  }
  return verdict;
}

Result<> Ledger::claim_locked(Entry& entry, const Holding& claim) {
  const Holding before = entry.holding;
  const auto check = [&] {
    return members_.refresh().and_then(
        [&] { return check_claim(books_locked(), claim.id, claim.floor, claim.allocated); });
  };
  for (int attempt = 1;; ++attempt) {
    Result<> verdict = check();
    if (!verdict) {
      return verdict;
    }
    entry.holding = claim;
    if (!members_.named()) {
      return verdict;
    }
    verdict = post_locked();
    entry.holding = before;
    if (verdict = verdict.and_then(check); verdict) {
      entry.holding = claim;
      return verdict;
    }
    (void)post_locked();  // It is no longer than what it replaces, so there is room for it.
    if (!must_wait(verdict) || attempt == most_claims) {
      return verdict;
    }
    // The other may have withdrawn as well.
    std::this_thread::sleep_for(std::chrono::microseconds{Clock::now().time_since_epoch().count() % 257});
  }
}

void Ledger::record_peaks_locked(const Entry& entry, const Demand& refused_floor) {
  const Books books = books_locked();
  peak_allocated_ = larger_of(std::move(peak_allocated_), snapshot_of(books).allocated);
  const auto find = [&](std::uint64_t id) {
    return std::ranges::find(entries_, id, [](const Entry& other) { return other.holding.id; });
  };
  for (auto scope = find(entry.holding.parent); scope != entries_.end();
       scope = find(scope->holding.parent)) {
    const BudgetSnapshot within = snapshot_of(books, scope->holding.id);
    scope->peak_allocated = larger_of(scope->peak_allocated, within.allocated);
    scope->peak_needed = larger_of(scope->peak_needed, within.floors + (refused_floor - entry.holding.floor));
  }
}

Result<> Ledger::check_unplanned(Handle entry) {
  const std::scoped_lock lock{mutex_};
  const Books books = fresh_books_locked();
  const Result<> with_loans = detail::check_unplanned(books, entry->holding.id, Books::Count::everything);
  const auto now = Clock::now();
  entry->overdrawn = with_loans ? std::nullopt : std::optional{entry->overdrawn.value_or(now)};
  return now - entry->overdrawn.value_or(now) >= overdraft_confirmed
             ? with_loans
             : detail::check_unplanned(books, entry->holding.id, Books::Count::floors);
}

bool Ledger::recalls(Handle entry) {
  const std::scoped_lock lock{mutex_};
  const Holding& holding = entry->holding;
  const bool on_host = (holding.floor + holding.allocated)[Domain::host()] > Bytes{};
  return (on_host && pressure_.high()) || detail::recalls(fresh_books_locked(), holding.id);
}

Reclaim Ledger::shortage() {
  const std::scoped_lock lock{mutex_};
  return {detail::shortage(fresh_books_locked()), pressure_.high()};
}

Limits Ledger::limits() {
  const std::scoped_lock lock{mutex_};
  (void)members_.refresh();
  return limits_locked().limits;
}

StatedLimits Ledger::stated_limits() {
  const std::scoped_lock lock{mutex_};
  return stated_;
}

void Ledger::state_limits(StatedLimits stated) {
  std::unique_lock lock{mutex_};
  if (!automatic_ && (!stated.host || !stated.device)) {
    lock.unlock();  // Asking the GPUs can take seconds.
    const Limits found = Limits::automatic();
    lock.lock();
    automatic_ = automatic_.value_or(found);
  }
  stated_ = stated;
  announce_locked();
}

BudgetSnapshot Ledger::snapshot(std::optional<Handle> scope) {
  const std::scoped_lock lock{mutex_};
  BudgetSnapshot result = snapshot_of(fresh_books_locked(), scope ? (*scope)->holding.id : 0);
  Demand& peak = scope ? (*scope)->peak_allocated : peak_allocated_;
  result.peak_allocated = peak = larger_of(peak, result.allocated);
  result.peak_needed = scope ? (*scope)->peak_needed : Demand{};
  result.pressure = pressure_.high();
  return result;
}

LimitsInForce Ledger::limits_locked() const {
  return members_.limits(stated_, automatic_.value_or(Limits{}));
}

Books Ledger::books_locked() const {
  std::vector<Holding> all = members_.holdings(Clock::now());
  std::ranges::transform(entries_, std::back_inserter(all), &Entry::holding);
  return Books{limits_locked(), std::move(all)};
}

Books Ledger::fresh_books_locked() {
  (void)members_.refresh();
  return books_locked();
}

Result<> Ledger::post_locked() {
  if (!members_.named()) {
    return {};
  }
  Statement statement{::getpid(), stated_, *automatic_, {}};
  std::ranges::transform(entries_, std::back_inserter(statement.holdings), &Entry::holding);
  return members_.post(statement);
}

void Ledger::announce_locked() {
  (void)post_locked();
  changed_.notify_all();
}

}  // namespace tidepool::detail
