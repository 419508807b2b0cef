#include "pool/ledger.h"

#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include <fmt/core.h>
#include <unistd.h>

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
constexpr auto renewal_interval = 500ms;
constexpr auto request_lapses = 3s;
// Time for recalled loans to come back.
constexpr auto overdraft_confirmed = 2s;
constexpr int most_claims = 16;

/// Differs between processes, even those of other PID namespaces or forked from this one.
std::uint64_t process_mark() {
  static const std::uint64_t seed = [] {
    std::random_device random;
    return std::uint64_t{random()} << 32U | random();
  }();
  return seed + (static_cast<std::uint64_t>(::getpid()) << 40U);
}

std::uint64_t new_id() {
  static std::atomic<std::uint64_t> count = 0;
  // Odd, so that it is never zero and never a group's number.
  return (process_mark() + 2 * ++count) | 1U;
}

std::uint64_t number_of(const std::string& group) {
  return group.empty() ? 0 : (process_mark() ^ std::hash<std::string>{}(group)) << 1U;
}

void lower(std::optional<Bytes>& limit, int& from, std::optional<Bytes> stated, int process) {
  if (stated && (!limit || *stated < *limit)) {
    limit = stated;
    from = process;
  }
}

}  // namespace

Ledger::Ledger(Limits limits) : stated_{limits.host, limits.device}, in_force_{limits} {}

Result<std::shared_ptr<Ledger>> Ledger::join(const std::string& name, StatedLimits stated) {
  auto board = Board::join(name);
  const auto posts = board.and_then([](const auto& joined) { return joined->read_others(); });
  if (!posts) {
    return fail(posts.error());
  }
  // What is available now leaves out what the members already use, so their figure is the one to go by.
  const auto earlier = posts->empty() ? std::nullopt : decode(posts->front());
  auto ledger = std::make_shared<Ledger>(Limits{});
  const std::scoped_lock lock{ledger->mutex_};
  ledger->automatic_ = earlier ? earlier->automatic : Limits::automatic();
  ledger->stated_ = stated;
  ledger->board_ = std::move(*board);
  return ledger->post_locked().and_then([&] { return ledger->refresh_locked(); }).map([&] { return ledger; });
}

Ledger::Handle Ledger::open(const FloorRequest& request, std::uint64_t parent) {
  const std::scoped_lock lock{mutex_};
  const auto entry = entries_.insert(entries_.end(), {{.id = new_id(),
                                                       .parent = parent,
                                                       .group = number_of(request.group),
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
  rest.id = new_id();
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
    wait.on_wait(outcome.error());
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
  request.renewed = now - request.renewed >= renewal_interval ? now : request.renewed;
  if (std::exchange(holding.waits_for, request) != request) {
    announce_locked();
  }

  const Books books = books_locked();
  const bool by_floors = books.must_give_way(holding.id, Books::Count::floors);
  if (!by_floors && !books.must_give_way(holding.id, Books::Count::everything)) {
    entry.deadlocked.reset();
  } else if (Demand held = books.held_by_party(holding.id);
             !entry.deadlocked || entry.deadlocked->second != held) {
    entry.deadlocked = {now, std::move(held)};
  } else if (now - entry.deadlocked->first >= (by_floors ? claims_settled : deadlock_confirmed)) {
    outcome = fail(books.explain_deadlock(holding.id, std::move(outcome.error())));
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
    return refresh_locked().and_then(
        [&] { return books_locked().check(claim.id, claim.floor, claim.allocated); });
  };
  for (int attempt = 1;; ++attempt) {
    Result<> verdict = check();
    if (!verdict) {
      return verdict;
    }
    entry.holding = claim;
    if (!board_) {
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
  peak_allocated_ = larger_of(std::move(peak_allocated_), books.snapshot(0).allocated);
  const auto find = [&](std::uint64_t id) {
    return std::ranges::find(entries_, id, [](const Entry& other) { return other.holding.id; });
  };
  for (auto scope = find(entry.holding.parent); scope != entries_.end();
       scope = find(scope->holding.parent)) {
    const BudgetSnapshot within = books.snapshot(scope->holding.id);
    scope->peak_allocated = larger_of(scope->peak_allocated, within.allocated);
    scope->peak_needed = larger_of(scope->peak_needed, within.floors + (refused_floor - entry.holding.floor));
  }
}

Result<> Ledger::check_unplanned(Handle entry) {
  const std::scoped_lock lock{mutex_};
  const Books books = fresh_books_locked();
  const Result<> with_loans = books.check_unplanned(entry->holding.id, Books::Count::everything);
  const auto now = Clock::now();
  entry->overdrawn = with_loans ? std::nullopt : std::optional{entry->overdrawn.value_or(now)};
  return now - entry->overdrawn.value_or(now) >= overdraft_confirmed
             ? with_loans
             : books.check_unplanned(entry->holding.id, Books::Count::floors);
}

bool Ledger::recalls(Handle entry) {
  const std::scoped_lock lock{mutex_};
  const Holding& holding = entry->holding;
  const bool on_host = (holding.floor + holding.allocated)[Domain::host()] > Bytes{};
  return (on_host && pressure_.high()) || fresh_books_locked().recalls(holding.id);
}

Reclaim Ledger::shortage() {
  const std::scoped_lock lock{mutex_};
  return {fresh_books_locked().shortage(), pressure_.high()};
}

Limits Ledger::limits() {
  const std::scoped_lock lock{mutex_};
  (void)refresh_locked();
  return in_force_.limits;
}

StatedLimits Ledger::stated_limits() {
  const std::scoped_lock lock{mutex_};
  return stated_;
}

void Ledger::state_limits(StatedLimits stated) {
  const std::scoped_lock lock{mutex_};
  if (!automatic_ && (!stated.host || !stated.device)) {
    automatic_ = Limits::automatic();
  }
  stated_ = stated;
  announce_locked();
  (void)refresh_locked();
}

BudgetSnapshot Ledger::snapshot(std::optional<Handle> scope) {
  const std::scoped_lock lock{mutex_};
  BudgetSnapshot result = fresh_books_locked().snapshot(scope ? (*scope)->holding.id : 0);
  Demand& peak = scope ? (*scope)->peak_allocated : peak_allocated_;
  result.peak_allocated = peak = larger_of(peak, result.allocated);
  result.peak_needed = scope ? (*scope)->peak_needed : Demand{};
  result.pressure = pressure_.high();
  return result;
}

Result<> Ledger::refresh_locked() {
  auto posts = board_ ? board_->read_others() : std::vector<std::string>{};
  if (!posts) {
    return fail(posts.error());
  }
  if (*posts != posts_) {
    std::vector<Statement> statements;
    for (const std::string& post : *posts) {
      auto statement = decode(post);
      if (!statement) {
        return fail(errc::budget_unavailable, fmt::format("{} is damaged", board_->path().native()));
      }
      statements.push_back(std::move(*statement));
    }
    posts_ = std::move(*posts);
    others_ = std::move(statements);
  }

  StatedLimits smallest = stated_;
  Limits automatic = automatic_.value_or(Limits{});
  in_force_ = {};
  for (const Statement& other : others_) {
    lower(smallest.host, in_force_.host_from, other.stated.host, other.process);
    lower(smallest.device, in_force_.device_from, other.stated.device, other.process);
    automatic = {std::min(automatic.host, other.automatic.host),
                 std::min(automatic.device, other.automatic.device)};
  }
  in_force_.limits = {smallest.host.value_or(automatic.host), smallest.device.value_or(automatic.device)};
  return {};
}

Books Ledger::books_locked() const {
  const auto now = Clock::now();
  std::vector<Holding> all;
  for (const Statement& other : others_) {
    all.insert(all.end(), other.holdings.begin(), other.holdings.end());
  }
  for (Holding& holding : all) {
    if (holding.waits_for && now - holding.waits_for->renewed > request_lapses) {
      holding.waits_for.reset();
    }
  }
  std::ranges::transform(entries_, std::back_inserter(all), &Entry::holding);
  return Books{in_force_, std::move(all)};
}

Books Ledger::fresh_books_locked() {
  (void)refresh_locked();
  return books_locked();
}

Result<> Ledger::post_locked() {
  if (!board_) {
    return {};
  }
  Statement statement{::getpid(), stated_, *automatic_, {}};
  std::ranges::transform(entries_, std::back_inserter(statement.holdings), &Entry::holding);
  return board_->post(encode(statement));
}

void Ledger::announce_locked() {
  (void)post_locked();
  changed_.notify_all();
}

}  // namespace tidepool::detail
