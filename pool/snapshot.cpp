#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/format.h>
#include <tidepool/pool/snapshot.h>
#include <unistd.h>

#include "pool/ledger_view.h"

namespace tidepool {
namespace {

using detail::LedgerView;
using detail::ReservationRecord;
using Holder = BudgetSnapshot::Holder;

/// Each reservation's figures, by index, its descendants included.
std::vector<Holder> figures_of(const LedgerView& view) {
  std::vector<Holder> all(view.size());
  for (const Domain& domain : view.domains()) {
    const LedgerView::DomainTable table = view.table_of(domain);
    const std::vector<Bytes> floors = view.subtree_totals(table, LedgerView::SumMode::floors);
    const std::vector<Bytes> held = view.subtree_totals(table, LedgerView::SumMode::everything);
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i].floor += Demand::only_in(domain, floors[i]);
      all[i].reserved += Demand::only_in(domain, held[i]);
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    const ReservationRecord& record = view[i];
    const Demand idle = record.idle - (record.idle - record.allocated);  // The smaller of the two.
    for (std::size_t up = i; up != LedgerView::none; up = view.parent_of(up)) {
      all[up].allocated += record.allocated + record.unplanned;
      all[up].idle += idle;
      all[up].unplanned += record.unplanned;
      all[up].outside_pools += record.unplanned + (record.pool ? Demand{} : record.allocated);
    }
  }
  return all;
}

/// Whether `index` is nested in `outer` at any depth. Everything is nested in `LedgerView::none`.
bool is_within(const LedgerView& view, std::size_t index, std::size_t outer) {
  std::size_t above = view.parent_of(index);
  while (above != outer && above != LedgerView::none) {
    above = view.parent_of(above);
  }
  return above == outer;
}

}  // namespace

BudgetSnapshot detail::snapshot_of(const LedgerView& view, std::uint64_t scope) {
  const LimitsInForce& in_force = view.in_force();
  BudgetSnapshot result{.limits = in_force.limits,
                        .host_limit_from = in_force.host_from,
                        .device_limit_from = in_force.device_from};
  const std::size_t top = scope == 0 ? LedgerView::none : view.index_of(scope);
  std::vector<Holder> all = figures_of(view);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (view[i].waits_for && is_within(view, i, top)) {
      result.waiters.push_back({view[i].name, view[i].waits_for->floor, view[i].process});
    }
    Holder& holder = all[i];
    if (view.parent_of(i) != top || holder.reserved.empty()) {
      continue;
    }
    holder.name = view[i].name;
    holder.process = view[i].process;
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
  constexpr std::size_t max_listed = 5;
  std::vector<Holder> holders = snapshot.holders;
  std::erase_if(holders, [&](const Holder& holder) { return holder.reserved[domain] == Bytes{}; });
  std::ranges::sort(holders, std::greater{}, [&](const Holder& holder) { return holder.reserved[domain]; });

  const int setter = domain.is_host() ? snapshot.host_limit_from : snapshot.device_limit_from;
  std::string text = fmt::format("a budget of {}{}; ", to_string(snapshot.limits.of(domain)),
                                 setter == 0 ? "" : fmt::format(", set by process {}", setter));
  for (std::size_t i = 0; i < std::min(holders.size(), max_listed); ++i) {
    const Holder& holder = holders[i];
    text += fmt::format("{}{}{} holds {}", i == 0 ? "" : ", ", holder.name,
                        holder.process == ::getpid() ? "" : fmt::format(" of process {}", holder.process),
                        to_string(holder.reserved[domain]));
  }
  if (holders.size() > max_listed) {
    text += fmt::format(", and {} more hold the rest", holders.size() - max_listed);
  }
  return text + fmt::format("{}; {} is idle and {} is held outside the pools",
                            holders.empty() ? "nobody holds any" : "", to_string(snapshot.idle[domain]),
                            to_string(snapshot.outside_pools[domain]));
}

}  // namespace tidepool
