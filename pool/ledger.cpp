#include "pool/ledger.h"

#include <algorithm>

#include <fmt/core.h>

namespace tidepool::detail {
namespace {

using Clock = std::chrono::steady_clock;

// A release in the budget behind a nested ledger does not signal that ledger, so waiters also look by the
// clock.
constexpr std::chrono::milliseconds recheck_interval{100};

constexpr std::size_t most_holders_named = 5;

bool must_wait(const Result<>& outcome) { return !outcome && outcome.error().is(errc::budget_busy); }

}  // namespace

Ledger::Ledger(Limits limits) : limits_(limits) {}

Ledger::Ledger(Limits limits, Reservation backing, Demand prepaid)
    : limits_(limits), backing_(std::move(backing)), prepaid_(std::move(prepaid)) {}

Ledger::Handle Ledger::open(std::string holder, std::string group) {
  const std::scoped_lock lock{mutex_};
  return entries_.insert(entries_.end(), {std::move(holder), std::move(group), {}, {}});
}

void Ledger::close(Handle entry) {
  const std::scoped_lock lock{mutex_};
  entries_.erase(entry);
}

Result<> Ledger::set_floor(Handle entry, const Demand& floor, const Wait& wait) {
  std::unique_lock lock{mutex_};
  Result<> outcome = update_locked(*entry, floor, entry->allocated);
  if (!must_wait(outcome) || wait.timeout <= std::chrono::milliseconds::zero()) {
    return outcome;
  }
  const auto start = Clock::now();
  if (wait.on_wait) {
    lock.unlock();
    wait.on_wait(outcome.error());
    lock.lock();
  }

  const auto settled = [&] {
    outcome = update_locked(*entry, floor, entry->allocated);
    return !must_wait(outcome);
  };
  // In milliseconds, since a timeout of `milliseconds::max()` does not fit the clock's own unit.
  const auto left = [&] {
    return wait.timeout - std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
  };
  ++waiting_;
  while (!released_.wait_for(lock, wait.stop, std::min(left(), recheck_interval), settled)) {
    if (wait.stop.stop_requested()) {
      outcome = fail(errc::cancelled, "cancelled while waiting for memory");
      break;
    }
    if (left() <= std::chrono::milliseconds::zero()) {
      break;
    }
  }
  --waiting_;
  return outcome;
}

Demand Ledger::floor(Handle entry) const {
  const std::scoped_lock lock{mutex_};
  return entry->floor;
}

Result<> Ledger::charge(Handle entry, const Demand& bytes) {
  const std::scoped_lock lock{mutex_};
  return update_locked(*entry, entry->floor, entry->allocated + bytes);
}

void Ledger::refund(Handle entry, const Demand& bytes) {
  const std::scoped_lock lock{mutex_};
  (void)update_locked(*entry, entry->floor, entry->allocated - bytes);  // Holding less cannot fail.
}

Result<> Ledger::update_locked(Entry& entry, Demand floor, Demand allocated) {
  const Demand before = entry.held();
  const Demand after = larger_of(floor, allocated);
  Result<> verdict;
  for (const auto& [domain, bytes] : after) {
    // A domain that can never fit outranks one that is merely busy.
    if (bytes > before[domain] && (verdict || must_wait(verdict))) {
      if (Result<> checked = check_locked(entry, domain, bytes); !checked) {
        verdict = std::move(checked);
      }
    }
  }
  Demand reserved = reserved_ - before + after;
  if (verdict && backing_) {
    verdict = backing_->set_floor(larger_of(prepaid_, reserved));
  }
  if (!verdict) {
    return verdict;
  }

  reserved_ = std::move(reserved);
  allocated_ = allocated_ - entry.allocated + allocated;
  peak_allocated_ = larger_of(std::move(peak_allocated_), allocated_);
  entry.floor = std::move(floor);
  entry.allocated = std::move(allocated);
  if (!(before - after).empty()) {
    released_.notify_all();
  }
  return {};
}

Result<> Ledger::check_locked(const Entry& entry, const Domain& domain, Bytes wanted) const {
  if (wanted.overflowed()) {
    return fail(errc::size_overflow,
                fmt::format("{} asks for more memory than can be counted", entry.holder));
  }
  Bytes ever = limits_.of(domain);
  for (const Entry& other : entries_) {
    const bool same_job = backing_ || (!entry.group.empty() && other.group == entry.group);
    if (same_job && &other != &entry) {
      ever = ever - other.floor[domain];
    }
  }
  if (wanted > ever) {
    return fail(refusal_locked(errc::budget_too_small, entry, domain, wanted, ever));
  }
  const Bytes now = limits_.of(domain) - (reserved_[domain] - entry.held()[domain]);
  if (wanted > now) {
    return fail(refusal_locked(errc::budget_busy, entry, domain, wanted, now));
  }
  return {};
}

Error Ledger::refusal_locked(const ErrorKind& kind, const Entry& entry, const Domain& domain, Bytes wanted,
                             Bytes available) const {
  std::string message =
      fmt::format("{} needs {} bytes ({}) of {} memory, but {} bytes ({}) are available in a budget of {}",
                  entry.holder, wanted.count(), to_string(wanted), domain.name(), available.count(),
                  to_string(available), to_string(limits_.of(domain)));
  std::size_t others = 0;
  for (const Entry& other : entries_) {
    const Bytes held = other.held()[domain];
    if (&other != &entry && held > Bytes{} && ++others <= most_holders_named) {
      message += fmt::format("{} {} holds {}", others == 1 ? ";" : ",", other.holder, to_string(held));
    }
  }
  if (others > most_holders_named) {
    message += fmt::format(", and {} more hold the rest", others - most_holders_named);
  }
  Error error = fail(kind, std::move(message)).value();
  error.shortfall = Shortfall{domain.name(), wanted, available};
  return error;
}

Limits Ledger::limits() const {
  const std::scoped_lock lock{mutex_};
  return limits_;
}

void Ledger::set_limits(Limits limits) {
  const std::scoped_lock lock{mutex_};
  limits_ = limits;
  released_.notify_all();
}

BudgetSnapshot Ledger::snapshot() const {
  const std::scoped_lock lock{mutex_};
  BudgetSnapshot snapshot{limits_, reserved_, allocated_, peak_allocated_, {}, waiting_};
  for (const Entry& entry : entries_) {
    if (!entry.held().empty()) {
      snapshot.holders.push_back({entry.holder, entry.floor, entry.allocated});
    }
  }
  return snapshot;
}

}  // namespace tidepool::detail
