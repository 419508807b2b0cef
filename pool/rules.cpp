#include "pool/rules.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace tidepool::detail {
namespace {

using Count = Books::Count;
using Line = Books::Line;
using Sheet = Books::Sheet;
constexpr std::size_t none = Books::none;

Error error_of(const ErrorKind& kind, std::string message) { return fail(kind, std::move(message)).value(); }

Error refusal(const Books& books, const ErrorKind& kind, std::size_t index, const Domain& domain,
              Bytes wanted, Bytes available) {
  Error error = error_of(
      kind, fmt::format("{} needs {} bytes ({}) of {} memory, but {} bytes ({}) are available in {}",
                        books[index].name, wanted.count(), to_string(wanted), domain.name(),
                        available.count(), to_string(available), describe(snapshot_of(books), domain)));
  error.shortfall = Shortfall{domain.name(), wanted, available};
  return error;
}

Result<> check_domain(const Books& books, std::size_t index, const Domain& domain, Bytes floor,
                      Bytes allocated) {
  if (std::max(floor, allocated).overflowed()) {
    return fail(errc::size_overflow,
                fmt::format("{} asks for more memory than can be counted", books[index].name));
  }
  const Bytes limit = books.limit(domain);
  Sheet lines = books.sheet(domain);
  const Bytes before = books.add_up(lines, Count::everything, index).all;
  lines[index].floor = floor;
  lines[index].allocated = allocated;
  if (books.add_up(lines, Count::everything, index).all <= std::max(before, limit)) {
    return {};
  }
  // What is left for this holding and those within it, which have the use of the floors that it is within.
  const Bytes wanted = books.roll_up(lines, Count::everything)[index];
  std::vector<bool> inside(lines.size());
  for (std::size_t i = index; i < lines.size(); ++i) {
    inside[i] = i == index || (books.parent_of(i) != none && inside[books.parent_of(i)]);
    lines[i] = inside[i] ? Line{} : lines[i];
  }
  for (std::size_t i = index; i != none; i = books.parent_of(i)) {
    lines[i].floor = {};
  }
  if (const Bytes ever = limit - books.add_up(lines, Count::floors, index).party; wanted > ever) {
    return fail(refusal(books, errc::budget_too_small, index, domain, wanted, ever));
  }
  return fail(refusal(books, errc::budget_busy, index, domain, wanted,
                      limit - books.add_up(lines, Count::everything, index).all));
}

/// Whoever is let in while a request waits leaves room for it, so that it fits once those before it have
/// finished.
Result<> check_turn(const Books& books, std::size_t index, const Domain& domain, Bytes wanted) {
  const auto& own = books[index].waits_for;
  const Bytes limit = books.limit(domain);
  const std::vector<Bytes> held = books.roll_up(books.sheet(domain), Count::everything);
  for (std::size_t first = 0; first < books.size(); ++first) {
    const auto& request = books[first].waits_for;
    if (!request || request->ordered_by_caller || books.party_of(first) == books.party_of(index) ||
        (own && own->since <= request->since)) {
      continue;
    }
    Bytes promised = books.add_up(books.sheet_if_granted(domain, first), Count::floors, first).party;
    if (promised == Bytes{} || promised > limit) {
      continue;
    }
    for (std::size_t i = 0; i < held.size() && books.parent_of(i) == none; ++i) {
      promised +=
          books[i].since > request->since && books.party_of(i) != books.party_of(first) ? held[i] : Bytes{};
    }
    if (wanted > limit - promised) {
      Error error = refusal(books, errc::budget_busy, index, domain, wanted, limit - promised);
      error.message += fmt::format(". {} of process {} has waited longer, for {}", books[first].name,
                                   books[first].process, to_string(request->floor[domain]));
      return fail(std::move(error));
    }
  }
  return {};
}

}  // namespace

Result<> check_claim(const Books& books, std::uint64_t id, const Demand& floor, const Demand& allocated) {
  const std::size_t index = books.index_of(id);
  const bool newcomer = !floor.empty() && books.held_by_party(index).empty();
  Result<> verdict;
  for (const auto& [domain, bytes] : larger_of(floor, allocated)) {
    Result<> checked = check_domain(books, index, domain, floor[domain], allocated[domain]);
    if (checked && newcomer) {
      checked = check_turn(books, index, domain, bytes);
    }
    // A domain that can never fit outranks one that is merely busy.
    if (!checked && (verdict || (must_wait(verdict) && !must_wait(checked)))) {
      verdict = std::move(checked);
    }
  }
  return verdict;
}

bool must_give_way(const Books& books, std::uint64_t id, Count count) {
  struct Waiter {
    std::uint64_t party;
    Demand holds;
    Demand needs;
    Holding::Time since;
  };
  std::vector<Waiter> stuck;
  Demand pinned;
  for (std::size_t i = 0; i < books.size(); ++i) {
    const auto& request = books[i].waits_for;
    if (!request || std::ranges::find(stuck, books.party_of(i), &Waiter::party) != stuck.end()) {
      continue;
    }
    Waiter waiter{books.party_of(i), books.held_by_party(i, count), {}, request->since};
    for (const Domain& domain : books.domains()) {
      waiter.needs +=
          Demand::only_in(domain, books.add_up(books.sheet_if_granted(domain, i), count, i).party);
    }
    if (!waiter.holds.empty()) {
      pinned += waiter.holds;
      stuck.push_back(std::move(waiter));
    }
  }
  // Those that do not wait will finish. So will a waiter that then fits, and what it holds comes free in
  // turn.
  const auto can_finish = [&](const Waiter& waiter) {
    return std::ranges::all_of(waiter.needs - waiter.holds, [&](const auto& more) {
      return pinned[more.first] + more.second <= books.limit(more.first);
    });
  };
  for (auto next = std::ranges::find_if(stuck, can_finish); next != stuck.end();
       next = std::ranges::find_if(stuck, can_finish)) {
    pinned = pinned - next->holds;
    stuck.erase(next);
  }
  const auto last = std::ranges::max_element(
      stuck, {}, [](const Waiter& waiter) { return std::pair{waiter.since, waiter.party}; });
  return last != stuck.end() && last->party == books.party_of(books.index_of(id));
}

Error explain_deadlock(const Books& books, std::uint64_t id, Error refused) {
  const std::size_t index = books.index_of(id);
  const bool alone = std::ranges::any_of(books.domains(), [&](const Domain& domain) {
    return books.add_up(books.sheet_if_granted(domain, index), Count::everything, index).party >
           books.limit(domain);
  });
  Error error =
      alone ? error_of(errc::budget_too_small,
                       refused.message + ". It needs that beside memory of its own which does not come back")
            : error_of(errc::budget_deadlock,
                       refused.message + ". Those who hold the memory are waiting too, so it gives way");
  error.shortfall = std::move(refused.shortfall);
  return error;
}

Result<> check_unplanned(const Books& books, std::uint64_t id, Count count) {
  const std::size_t index = books.index_of(id);
  for (const auto& [domain, unplanned] : books[index].unplanned) {
    const Sheet seen = books.sheet(domain);
    Sheet planned = seen;
    for (Line& line : planned) {
      line.unplanned = {};
    }
    // Floors that were granted before the limit was lowered are no reason to stop anyone for a trifle.
    const Bytes limit = books.limit(domain);
    const Bytes promised = books.add_up(planned, count).all;
    const Bytes bearable = promised <= limit ? limit : promised + promised / 8;
    const Books::Totals totals = books.add_up(seen, count, index);
    const auto excess_of = [&](std::size_t i) {
      return std::pair{
          books.add_up(seen, Count::floors, i).party - books.add_up(planned, Count::floors, i).party,
          books.party_of(i)};
    };
    bool largest = totals.all > bearable;
    for (std::size_t i = 0; largest && i < books.size(); ++i) {
      largest = seen[i].unplanned == Bytes{} || excess_of(i) <= excess_of(index);
    }
    if (largest) {
      Error error =
          refusal(books, errc::over_budget, index, domain, totals.party, limit - (totals.all - totals.party));
      error.message += fmt::format(". It was seen to use {} more than was planned", to_string(unplanned));
      return fail(std::move(error));
    }
  }
  return {};
}

Demand shortage(const Books& books) {
  Demand missing;
  for (const Domain& domain : books.domains()) {
    const Bytes limit = books.limit(domain);
    Bytes most = books.add_up(books.sheet(domain), Count::everything).all;
    for (std::size_t i = 0; i < books.size(); ++i) {
      if (books[i].waits_for) {
        most = std::max(most, books.add_up(books.sheet_if_granted(domain, i), Count::everything).all);
      }
    }
    missing += Demand::only_in(domain, most - limit);
  }
  return missing;
}

bool recalls(const Books& books, std::uint64_t id) {
  const Holding& holding = books[books.index_of(id)];
  const Demand used = holding.floor + holding.allocated;
  const auto exceeds = [&](const Domain& domain, const Sheet& lines, Count count) {
    return books.add_up(lines, count).all > books.limit(domain);
  };
  if (std::ranges::any_of(used, [&](const auto& in) {
        return exceeds(in.first, books.sheet(in.first), Count::everything);
      })) {
    return true;
  }
  for (std::size_t i = 0; i < books.size(); ++i) {
    const auto too_much = [&](const Domain& domain, Count count) {
      return exceeds(domain, books.sheet_if_granted(domain, i), count);
    };
    if (const auto& request = books[i].waits_for;
        request &&
        std::ranges::any_of(used, [&](const auto& in) { return too_much(in.first, Count::everything); }) &&
        std::ranges::none_of(request->floor,
                             [&](const auto& in) { return too_much(in.first, Count::floors); })) {
      return true;
    }
  }
  return false;
}

}  // namespace tidepool::detail
