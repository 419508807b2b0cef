#include "pool/ledger_view.h"

#include <algorithm>
#include <map>
#include <set>

namespace tidepool::detail {

LedgerView::LedgerView(const LimitsInForce& in_force, std::vector<ReservationRecord> records)
    : in_force_(in_force) {
  std::set<std::uint64_t> ids;
  std::set<Domain> domains;
  for (const ReservationRecord& record : records) {
    ids.insert(record.id);
    for (const auto& [domain, bytes] : record.floor + record.allocated + record.unplanned +
                                           (record.waits_for ? record.waits_for->floor : Demand{})) {
      domains.insert(domain);
    }
  }
  domains_.assign(domains.begin(), domains.end());

  std::map<std::uint64_t, std::vector<ReservationRecord*>> within;
  for (ReservationRecord& record : records) {
    within[ids.contains(record.parent) ? record.parent : 0].push_back(&record);
  }
  const auto append = [&](std::uint64_t id, std::size_t parent) {
    const auto children = within.extract(id);
    for (ReservationRecord* record : children ? children.mapped() : std::vector<ReservationRecord*>{}) {
      const std::uint64_t own = record->group != 0 ? record->group : record->id;
      groups_.push_back(parent == none ? own : groups_[parent]);
      parents_.push_back(parent);
      records_.push_back(std::move(*record));
    }
  };
  append(0, none);
  for (std::size_t i = 0; i < records_.size(); ++i) {
    append(records_[i].id, i);
  }
}

std::size_t LedgerView::index_of(std::uint64_t id) const {
  return static_cast<std::size_t>(std::ranges::find(records_, id, &ReservationRecord::id) - records_.begin());
}

LedgerView::DomainTable LedgerView::table_of(const Domain& domain) const {
  DomainTable table;
  table.reserve(records_.size());
  for (const ReservationRecord& record : records_) {
    table.push_back({record.floor[domain], record.allocated[domain], record.unplanned[domain]});
  }
  return table;
}

LedgerView::DomainTable LedgerView::table_if_granted(const Domain& domain, std::size_t index) const {
  DomainTable table = table_of(domain);
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (const auto& request = records_[i].waits_for; request && groups_[i] == groups_[index]) {
      table[i].floor = request->floor[domain];
    }
  }
  return table;
}

std::vector<Bytes> LedgerView::subtree_totals(const DomainTable& table, SumMode mode) const {
  // Children come after their parents, so by the time the loop reaches a record, `held` has their sum.
  std::vector<Bytes> held(table.size());
  for (std::size_t i = table.size(); i-- > 0;) {
    const Bytes own = mode == SumMode::everything ? table[i].allocated : Bytes{};
    held[i] = std::max(table[i].floor, held[i] + own) + table[i].unplanned;
    if (parents_[i] != none) {
      held[parents_[i]] += held[i];
    }
  }
  return held;
}

LedgerView::DomainTotals LedgerView::totals_of(const DomainTable& table, SumMode mode,
                                               std::size_t index) const {
  const std::vector<Bytes> held = subtree_totals(table, mode);
  DomainTotals totals;
  for (std::size_t i = 0; i < held.size() && parents_[i] == none; ++i) {
    totals.all += held[i];
    totals.group += index != none && groups_[i] == groups_[index] ? held[i] : Bytes{};
  }
  return totals;
}

Demand LedgerView::held_by_group(std::size_t index, SumMode mode) const {
  Demand held;
  for (const Domain& domain : domains_) {
    held += Demand::only_in(domain, totals_of(table_of(domain), mode, index).group);
  }
  return held;
}

}  // namespace tidepool::detail
