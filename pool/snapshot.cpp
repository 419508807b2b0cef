#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>
#include <tidepool/pool/snapshot.h>
#include <unistd.h>

#include "pool/books.h"

namespace tidepool {
namespace {

using detail::Books;
using detail::Holding;
using Holder = BudgetSnapshot::Holder;

/// Each holding's figures, by index, with those of all that are within it.
std::vector<Holder> figures_of(const Books& books) {
  std::vector<Holder> all(books.size());
  for (const Domain& domain : books.domains()) {
    const Books::Sheet lines = books.sheet(domain);
    const std::vector<Bytes> floors = books.roll_up(lines, Books::Count::floors);
    const std::vector<Bytes> held = books.roll_up(lines, Books::Count::everything);
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i].floor += Demand::only_in(domain, floors[i]);
      all[i].reserved += Demand::only_in(domain, held[i]);
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Holding& holding = books[i];
    const Demand idle = holding.idle - (holding.idle - holding.allocated);  // The smaller of the two.
    for (std::size_t up = i; up != Books::none; up = books.parent_of(up)) {
      all[up].allocated += holding.allocated + holding.unplanned;
      all[up].idle += idle;
      all[up].unplanned += holding.unplanned;
      all[up].outside_pools += holding.unplanned + (holding.pool ? Demand{} : holding.allocated);
    }
  }
  return all;
}

/// At any depth. Everything is within `Books::none`.
bool is_within(const Books& books, std::size_t index, std::size_t outer) {
  std::size_t above = books.parent_of(index);
  while (above != outer && above != Books::none) {
    above = books.parent_of(above);
  }
  return above == outer;
}

}  // namespace

BudgetSnapshot detail::snapshot_of(const Books& books, std::uint64_t scope) {
  const LimitsInForce& in_force = books.in_force();
  BudgetSnapshot result{.limits = in_force.limits,
                        .host_limit_from = in_force.host_from,
                        .device_limit_from = in_force.device_from};
  const std::size_t top = scope == 0 ? Books::none : books.index_of(scope);
  std::vector<Holder> all = figures_of(books);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (books[i].waits_for && is_within(books, i, top)) {
      result.waiters.push_back({books[i].name, books[i].waits_for->floor, books[i].process});
    }
    Holder& holder = all[i];
    if (books.parent_of(i) != top || holder.reserved.empty()) {
      continue;
    }
    holder.name = books[i].name;
    holder.process = books[i].process;
    holder.idle += holder.reserved - holder.allocated;
    result.reserved += holder.reserved;
    result.allocated += holder.allocated;
    result.floors += holder.floor;
    result.idle += holder.idle;
    result.outside_pools += holder.outside_pools;
    result.unplanned += holder.unplanned;
    result.holders.push_back(std::move(holder));
  }
  return result;
}

std::string describe(const BudgetSnapshot& snapshot, const Domain& domain) {
  constexpr std::size_t most_named = 5;
  std::vector<Holder> holders = snapshot.holders;
  std::erase_if(holders, [&](const Holder& holder) { return holder.reserved[domain] == Bytes{}; });
  std::ranges::sort(holders, std::greater{}, [&](const Holder& holder) { return holder.reserved[domain]; });

  const int setter = domain.is_host() ? snapshot.host_limit_from : snapshot.device_limit_from;
  std::string text = fmt::format("a budget of {}{}; ", to_string(snapshot.limits.of(domain)),
                                 setter == 0 ? "" : fmt::format(", set by process {}", setter));
  for (std::size_t i = 0; i < std::min(holders.size(), most_named); ++i) {
    const Holder& holder = holders[i];
    text += fmt::format("{}{}{} holds {}", i == 0 ? "" : ", ", holder.name,
                        holder.process == ::getpid() ? "" : fmt::format(" of process {}", holder.process),
                        to_string(holder.reserved[domain]));
  }
  if (holders.size() > most_named) {
    text += fmt::format(", and {} more hold the rest", holders.size() - most_named);
  }
  return text + fmt::format("{}; {} is idle and {} is held outside the pools",
                            holders.empty() ? "nobody holds any" : "", to_string(snapshot.idle[domain]),
                            to_string(snapshot.outside_pools[domain]));
}

}  // namespace tidepool
