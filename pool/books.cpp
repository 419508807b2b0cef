#include "pool/books.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

namespace tidepool::detail {

Books::Books(const LimitsInForce& in_force, std::vector<Holding> holdings)
    : limits_(in_force.limits),
      host_limit_from_(in_force.host_from),
      device_limit_from_(in_force.device_from) {
  std::set<std::uint64_t> ids;
  std::set<Domain> domains;
  for (const Holding& holding : holdings) {
    ids.insert(holding.id);
    for (const auto& [domain, bytes] : holding.floor + holding.allocated + holding.unplanned +
                                           (holding.waits_for ? holding.waits_for->floor : Demand{})) {
      domains.insert(domain);
    }
  }
  domains_.assign(domains.begin(), domains.end());

  std::map<std::uint64_t, std::vector<Holding*>> within;
  for (Holding& holding : holdings) {
    within[ids.contains(holding.parent) ? holding.parent : 0].push_back(&holding);
  }
  const auto append = [&](std::uint64_t id, std::size_t parent) {
    const auto children = within.extract(id);
    for (Holding* holding : children ? children.mapped() : std::vector<Holding*>{}) {
      const std::uint64_t own = holding->group != 0 ? holding->group : holding->id;
      parties_.push_back(parent == none ? own : parties_[parent]);
      parents_.push_back(parent);
      holdings_.push_back(std::move(*holding));
    }
  };
  append(0, none);
  for (std::size_t i = 0; i < holdings_.size(); ++i) {
    append(holdings_[i].id, i);
  }
}

std::size_t Books::index_of(std::uint64_t id) const {
  return static_cast<std::size_t>(std::ranges::find(holdings_, id, &Holding::id) - holdings_.begin());
}

Books::Sheet Books::sheet(const Domain& domain) const {
  Sheet lines;
  lines.reserve(holdings_.size());
  for (const Holding& holding : holdings_) {
    lines.push_back({holding.floor[domain], holding.allocated[domain], holding.unplanned[domain]});
  }
  return lines;
}

Books::Sheet Books::sheet_if_granted(const Domain& domain, std::uint64_t party) const {
  Sheet lines = sheet(domain);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (const auto& request = holdings_[i].waits_for; request && parties_[i] == party) {
      lines[i].floor = request->floor[domain];
    }
  }
  return lines;
}

std::vector<Bytes> Books::roll_up(const Sheet& lines, Count count) const {
  // Until its turn comes, a holding's element is the sum of those within it.
  std::vector<Bytes> held(lines.size());
  for (std::size_t i = lines.size(); i-- > 0;) {
    const Bytes own = count == Count::everything ? lines[i].allocated : Bytes{};
    held[i] = std::max(lines[i].floor, held[i] + own) + lines[i].unplanned;
    if (parents_[i] != none) {
      held[parents_[i]] += held[i];
    }
  }
  return held;
}

Books::Totals Books::add_up(const Sheet& lines, Count count, std::size_t index) const {
  const std::vector<Bytes> held = roll_up(lines, count);
  Totals totals;
  for (std::size_t i = 0; i < held.size() && parents_[i] == none; ++i) {
    totals.all += held[i];
    totals.party += index != none && parties_[i] == parties_[index] ? held[i] : Bytes{};
  }
  return totals;
}

Demand Books::held_by_party(std::uint64_t id, Count count) const {
  const std::size_t index = index_of(id);
  Demand held;
  for (const Domain& domain : domains_) {
    held = held + Demand::only_in(domain, add_up(sheet(domain), count, index).party);
  }
  return held;
}

Result<> Books::check(std::uint64_t id, const Demand& floor, const Demand& allocated) const {
  const std::size_t index = index_of(id);
  const bool newcomer = !floor.empty() && held_by_party(id).empty();
  Result<> verdict;
  for (const auto& [domain, bytes] : larger_of(floor, allocated)) {
    Result<> checked = check_domain(index, domain, floor[domain], allocated[domain]);
    if (checked && newcomer) {
      checked = check_turn(index, domain, bytes);
    }
    // A domain that can never fit outranks one that is merely busy.
    if (!checked && (verdict || (must_wait(verdict) && !must_wait(checked)))) {
      verdict = std::move(checked);
    }
  }
  return verdict;
}

Result<> Books::check_domain(std::size_t index, const Domain& domain, Bytes floor, Bytes allocated) const {
  if (std::max(floor, allocated).overflowed()) {
    return fail(errc::size_overflow,
                fmt::format("{} asks for more memory than can be counted", holdings_[index].name));
  }
  const Bytes limit = limits_.of(domain);
  Sheet lines = sheet(domain);
  const Bytes before = add_up(lines, Count::everything, index).all;
  lines[index].floor = floor;
  lines[index].allocated = allocated;
  if (add_up(lines, Count::everything, index).all <= std::max(before, limit)) {
    return {};
  }
  // What is left for this holding and those within it, which have the use of the floors that it is within.
  const Bytes wanted = roll_up(lines, Count::everything)[index];
  std::vector<bool> inside(lines.size());
  for (std::size_t i = index; i < lines.size(); ++i) {
    inside[i] = i == index || (parents_[i] != none && inside[parents_[i]]);
    lines[i] = inside[i] ? Line{} : lines[i];
  }
  for (std::size_t i = index; i != none; i = parents_[i]) {
    lines[i].floor = {};
  }
  if (const Bytes ever = limit - add_up(lines, Count::floors, index).party; wanted > ever) {
    return fail(refusal(errc::budget_too_small, index, domain, wanted, ever));
  }
  return fail(
      refusal(errc::budget_busy, index, domain, wanted, limit - add_up(lines, Count::everything, index).all));
}

/// Whoever is let in while a request waits leaves room for it, so that it fits once those before it have
/// finished.
Result<> Books::check_turn(std::size_t index, const Domain& domain, Bytes wanted) const {
  const auto& own = holdings_[index].waits_for;
  const Bytes limit = limits_.of(domain);
  const std::vector<Bytes> held = roll_up(sheet(domain), Count::everything);
  for (std::size_t first = 0; first < holdings_.size(); ++first) {
    const auto& request = holdings_[first].waits_for;
    if (!request || request->ordered_by_caller || parties_[first] == parties_[index] ||
        (own && own->since <= request->since)) {
      continue;
    }
    Bytes promised = add_up(sheet_if_granted(domain, parties_[first]), Count::floors, first).party;
    if (promised == Bytes{} || promised > limit) {
      continue;
    }
    for (std::size_t i = 0; i < held.size() && parents_[i] == none; ++i) {
      promised += holdings_[i].since > request->since && parties_[i] != parties_[first] ? held[i] : Bytes{};
    }
    if (wanted > limit - promised) {
      Error error = refusal(errc::budget_busy, index, domain, wanted, limit - promised);
      error.message += fmt::format(". {} of process {} has waited longer, for {}", holdings_[first].name,
                                   holdings_[first].process, to_string(request->floor[domain]));
      return fail(std::move(error));
    }
  }
  return {};
}

Error Books::refusal(const ErrorKind& kind, std::size_t index, const Domain& domain, Bytes wanted,
                     Bytes available) const {
  Error error =
      fail(kind, fmt::format("{} needs {} bytes ({}) of {} memory, but {} bytes ({}) are available in {}",
                             holdings_[index].name, wanted.count(), to_string(wanted), domain.name(),
                             available.count(), to_string(available), describe(snapshot(0), domain)))
          .value();
  error.shortfall = Shortfall{domain.name(), wanted, available};
  return error;
}

bool Books::must_give_way(std::uint64_t id, Count count) const {
  struct Waiter {
    std::uint64_t party;
    Demand holds;
    Demand needs;
    Holding::Time since;
  };
  std::vector<Waiter> stuck;
  Demand pinned;
  for (std::size_t i = 0; i < holdings_.size(); ++i) {
    const auto& request = holdings_[i].waits_for;
    if (!request || std::ranges::find(stuck, parties_[i], &Waiter::party) != stuck.end()) {
      continue;
    }
    Waiter waiter{parties_[i], held_by_party(holdings_[i].id, count), {}, request->since};
    for (const Domain& domain : domains_) {
      waiter.needs = waiter.needs +
                     Demand::only_in(domain, add_up(sheet_if_granted(domain, parties_[i]), count, i).party);
    }
    if (!waiter.holds.empty()) {
      pinned = pinned + waiter.holds;
      stuck.push_back(std::move(waiter));
    }
  }
  // Those that do not wait will finish. So will a waiter that then fits, and what it holds comes free in
  // turn.
  const auto can_finish = [&](const Waiter& waiter) {
    return std::ranges::all_of(waiter.needs - waiter.holds, [&](const auto& more) {
      return pinned[more.first] + more.second <= limits_.of(more.first);
    });
  };
  for (auto next = std::ranges::find_if(stuck, can_finish); next != stuck.end();
       next = std::ranges::find_if(stuck, can_finish)) {
    pinned = pinned - next->holds;
    stuck.erase(next);
  }
  const auto last = std::ranges::max_element(
      stuck, {}, [](const Waiter& waiter) { return std::pair{waiter.since, waiter.party}; });
  return last != stuck.end() && last->party == parties_[index_of(id)];
}

Error Books::explain_deadlock(std::uint64_t id, Error refusal) const {
  const std::size_t index = index_of(id);
  const bool alone = std::ranges::any_of(domains_, [&](const Domain& domain) {
    return add_up(sheet_if_granted(domain, parties_[index]), Count::everything, index).party >
           limits_.of(domain);
  });
  Error error =
      (alone ? fail(errc::budget_too_small,
                    refusal.message + ". It needs that beside memory of its own which does not come back")
             : fail(errc::budget_deadlock,
                    refusal.message + ". Those who hold the memory are waiting too, so it gives way"))
          .value();
  error.shortfall = std::move(refusal.shortfall);
  return error;
}

Result<> Books::check_unplanned(std::uint64_t id, Count count) const {
  const std::size_t index = index_of(id);
  for (const auto& [domain, unplanned] : holdings_[index].unplanned) {
    const Sheet seen = sheet(domain);
    Sheet planned = seen;
    for (Line& line : planned) {
      line.unplanned = {};
    }
    // Floors that were granted before the limit was lowered are no reason to stop anyone for a trifle.
    const Bytes limit = limits_.of(domain);
    const Bytes promised = add_up(planned, count, none).all;
    const Bytes bearable = promised <= limit ? limit : promised + promised / 8;
    const Totals totals = add_up(seen, count, index);
    const auto excess_of = [&](std::size_t i) {
      return std::pair{add_up(seen, Count::floors, i).party - add_up(planned, Count::floors, i).party,
                       parties_[i]};
    };
    bool largest = totals.all > bearable;
    for (std::size_t i = 0; largest && i < holdings_.size(); ++i) {
      largest = seen[i].unplanned == Bytes{} || excess_of(i) <= excess_of(index);
    }
    if (largest) {
      Error error =
          refusal(errc::over_budget, index, domain, totals.party, limit - (totals.all - totals.party));
      error.message += fmt::format(". It was seen to use {} more than was planned", to_string(unplanned));
      return fail(std::move(error));
    }
  }
  return {};
}

Demand Books::shortage() const {
  Demand missing;
  for (const Domain& domain : domains_) {
    const Bytes limit = limits_.of(domain);
    Bytes most = add_up(sheet(domain), Count::everything, none).all;
    for (std::size_t i = 0; i < holdings_.size(); ++i) {
      if (holdings_[i].waits_for) {
        most = std::max(most, add_up(sheet_if_granted(domain, parties_[i]), Count::everything, none).all);
      }
    }
    missing = missing + Demand::only_in(domain, most - limit);
  }
  return missing;
}

bool Books::recalls(std::uint64_t id) const {
  const Holding& holding = holdings_[index_of(id)];
  const Demand used = holding.floor + holding.allocated;
  const auto exceeds = [&](const Domain& domain, const Sheet& lines, Count count) {
    return add_up(lines, count, none).all > limits_.of(domain);
  };
  if (std::ranges::any_of(
          used, [&](const auto& in) { return exceeds(in.first, sheet(in.first), Count::everything); })) {
    return true;
  }
  for (std::size_t i = 0; i < holdings_.size(); ++i) {
    const auto too_much = [&](const Domain& domain, Count count) {
      return exceeds(domain, sheet_if_granted(domain, parties_[i]), count);
    };
    if (const auto& request = holdings_[i].waits_for;
        request &&
        std::ranges::any_of(used, [&](const auto& in) { return too_much(in.first, Count::everything); }) &&
        std::ranges::none_of(request->floor,
                             [&](const auto& in) { return too_much(in.first, Count::floors); })) {
      return true;
    }
  }
  return false;
}

BudgetSnapshot Books::snapshot(std::uint64_t scope) const {
  using Holder = BudgetSnapshot::Holder;
  std::vector<Holder> all(holdings_.size());
  for (const Domain& domain : domains_) {
    const Sheet lines = sheet(domain);
    const std::vector<Bytes> floors = roll_up(lines, Count::floors);
    const std::vector<Bytes> held = roll_up(lines, Count::everything);
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i].floor = all[i].floor + Demand::only_in(domain, floors[i]);
      all[i].reserved = all[i].reserved + Demand::only_in(domain, held[i]);
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Holding& holding = holdings_[i];
    for (std::size_t up = i; up != none; up = parents_[up]) {
      all[up].allocated = all[up].allocated + holding.allocated + holding.unplanned;
      all[up].idle = all[up].idle + (holding.idle - (holding.idle - holding.allocated));
      all[up].unplanned = all[up].unplanned + holding.unplanned;
      all[up].outside_pools =
          all[up].outside_pools + holding.unplanned + (holding.pool ? Demand{} : holding.allocated);
    }
  }

  BudgetSnapshot result{
      .limits = limits_, .host_limit_from = host_limit_from_, .device_limit_from = device_limit_from_};
  const std::size_t top = scope == 0 ? none : index_of(scope);
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::size_t above = parents_[i];
    while (above != top && above != none) {
      above = parents_[above];
    }
    if (holdings_[i].waits_for && above == top) {
      result.waiters.push_back({holdings_[i].name, holdings_[i].waits_for->floor, holdings_[i].process});
    }
    Holder& holder = all[i];
    if (parents_[i] != top || holder.reserved.empty()) {
      continue;
    }
    holder.name = holdings_[i].name;
    holder.process = holdings_[i].process;
    holder.idle = holder.idle + (holder.reserved - holder.allocated);
    result.reserved = result.reserved + holder.reserved;
    result.allocated = result.allocated + holder.allocated;
    result.floors = result.floors + holder.floor;
    result.idle = result.idle + holder.idle;
    result.outside_pools = result.outside_pools + holder.outside_pools;
    result.unplanned = result.unplanned + holder.unplanned;
    result.holders.push_back(std::move(holder));
  }
  return result;
}

}  // namespace tidepool::detail
