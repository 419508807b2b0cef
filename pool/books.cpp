#include "pool/books.h"

#include <algorithm>
#include <map>
#include <set>

namespace tidepool::detail {

Books::Books(const LimitsInForce& in_force, std::vector<Holding> holdings) : in_force_(in_force) {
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

Books::Sheet Books::sheet_if_granted(const Domain& domain, std::size_t index) const {
  Sheet lines = sheet(domain);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (const auto& request = holdings_[i].waits_for; request && parties_[i] == parties_[index]) {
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

Demand Books::held_by_party(std::size_t index, Count count) const {
  Demand held;
  for (const Domain& domain : domains_) {
    held += Demand::only_in(domain, add_up(sheet(domain), count, index).party);
  }
  return held;
}

}  // namespace tidepool::detail
