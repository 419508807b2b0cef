#include "pool/rules.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace tidepool::detail {
namespace {

using SumMode = LedgerView::SumMode;
using DomainFigures = LedgerView::DomainFigures;
using DomainTable = LedgerView::DomainTable;
constexpr std::size_t none = LedgerView::none;

Error refusal(const LedgerView& view, const ErrorKind& kind, std::size_t index, const Domain& domain,
              Bytes wanted, Bytes available) {
  Error error =
      fail(kind, fmt::format("{} needs {} bytes ({}) of {} memory, but {} bytes ({}) are available in {}",
                             view[index].name, wanted.count(), to_string(wanted), domain.name(),
                             available.count(), to_string(available), describe(snapshot_of(view), domain)))
          .value();
  error.shortfall = Shortfall{domain.name(), wanted, available};
  return error;
}

Result<> check_domain(const LedgerView& view, std::size_t index, const Domain& domain, Bytes floor,
                      Bytes allocated) {
  if (std::max(floor, allocated).overflowed()) {
    return fail(errc::size_overflow,
                fmt::format("{} asks for more memory than can be counted", view[index].name));
  }
  const Bytes limit = view.limit(domain);
  DomainTable table = view.table_of(domain);
  const Bytes before = view.totals_of(table, SumMode::everything, index).all;
  table[index].floor = floor;
  table[index].allocated = allocated;
  if (view.totals_of(table, SumMode::everything, index).all <= std::max(before, limit)) {
    return {};
  }
  // To report what is available to this reservation, remove it and its descendants from the table, and also
  // the floors of its ancestors, which it may use.
  const Bytes wanted = view.subtree_totals(table, SumMode::everything)[index];
  std::vector<bool> inside(table.size());
  for (std::size_t i = index; i < table.size(); ++i) {
    inside[i] = i == index || (view.parent_of(i) != none && inside[view.parent_of(i)]);
    table[i] = inside[i] ? DomainFigures{} : table[i];
  }
  for (std::size_t i = index; i != none; i = view.parent_of(i)) {
    table[i].floor = {};
  }
  if (const Bytes at_most = limit - view.totals_of(table, SumMode::floors, index).group; wanted > at_most) {
    return fail(refusal(view, errc::budget_too_small, index, domain, wanted, at_most));
  }
  return fail(refusal(view, errc::budget_busy, index, domain, wanted,
                      limit - view.totals_of(table, SumMode::everything, index).all));
}

/// All reservations granted while a request waits must together leave room for it, so that it fits once the
/// holders that were there before it have finished.
Result<> check_queue_order(const LedgerView& view, std::size_t index, const Domain& domain, Bytes wanted) {
  const auto& own = view[index].waits_for;
  const Bytes limit = view.limit(domain);
  const std::vector<Bytes> held = view.subtree_totals(view.table_of(domain), SumMode::everything);
  for (std::size_t first = 0; first < view.size(); ++first) {
    const auto& request = view[first].waits_for;
    if (!request || request->ordered_by_caller || view.group_of(first) == view.group_of(index) ||
        (own && own->since <= request->since)) {
      continue;
    }
    Bytes committed = view.totals_of(view.table_if_granted(domain, first), SumMode::floors, first).group;
    if (committed == Bytes{} || committed > limit) {
      continue;
    }
    for (std::size_t i = 0; i < held.size() && view.parent_of(i) == none; ++i) {
      committed +=
          view[i].since > request->since && view.group_of(i) != view.group_of(first) ? held[i] : Bytes{};
    }
    if (wanted > limit - committed) {
      Error error = refusal(view, errc::budget_busy, index, domain, wanted, limit - committed);
      error.message += fmt::format(". {} of process {} has waited longer, for {}", view[first].name,
                                   view[first].process, to_string(request->floor[domain]));
      return fail(std::move(error));
    }
  }
  return {};
}

}  // namespace

Result<> check_increase(const LedgerView& view, std::uint64_t id, const Demand& floor,
                        const Demand& allocated) {
  const std::size_t index = view.index_of(id);
  const bool is_new = !floor.empty() && view.held_by_group(index).empty();
  Result<> result;
  for (const auto& [domain, bytes] : larger_of(floor, allocated)) {
    Result<> checked = check_domain(view, index, domain, floor[domain], allocated[domain]);
    if (checked && is_new) {
      checked = check_queue_order(view, index, domain, bytes);
    }
    // If one domain can never fit and another is merely busy, the permanent error is returned.
    if (!checked && (result || (must_wait(result) && !must_wait(checked)))) {
      result = std::move(checked);
    }
  }
  return result;
}

bool is_deadlock_victim(const LedgerView& view, std::uint64_t id, SumMode mode) {
  struct BlockedGroup {
    std::uint64_t group;
    Demand holds;
    Demand needs;
    MonotonicTime since;
  };
  std::vector<BlockedGroup> blocked;
  Demand held_by_blocked;
  for (std::size_t i = 0; i < view.size(); ++i) {
    const auto& request = view[i].waits_for;
    if (!request || std::ranges::find(blocked, view.group_of(i), &BlockedGroup::group) != blocked.end()) {
      continue;
    }
    BlockedGroup waiter{view.group_of(i), view.held_by_group(i, mode), {}, request->since};
    for (const Domain& domain : view.domains()) {
      waiter.needs +=
          Demand::only_in(domain, view.totals_of(view.table_if_granted(domain, i), mode, i).group);
    }
    if (!waiter.holds.empty()) {
      held_by_blocked += waiter.holds;
      blocked.push_back(std::move(waiter));
    }
  }
  // Groups that are not waiting will finish. So will any waiter that then fits, which frees its memory too.
  const auto can_finish = [&](const BlockedGroup& waiter) {
    return std::ranges::all_of(waiter.needs - waiter.holds, [&](const auto& more) {
      return held_by_blocked[more.first] + more.second <= view.limit(more.first);
    });
  };
  for (auto next = std::ranges::find_if(blocked, can_finish); next != blocked.end();
       next = std::ranges::find_if(blocked, can_finish)) {
    held_by_blocked = held_by_blocked - next->holds;
    blocked.erase(next);
  }
  const auto last = std::ranges::max_element(
      blocked, {}, [](const BlockedGroup& waiter) { return std::pair{waiter.since, waiter.group}; });
  return last != blocked.end() && last->group == view.group_of(view.index_of(id));
}

Error explain_deadlock(const LedgerView& view, std::uint64_t id, Error refused) {
  const std::size_t index = view.index_of(id);
  const bool alone = std::ranges::any_of(view.domains(), [&](const Domain& domain) {
    return view.totals_of(view.table_if_granted(domain, index), SumMode::everything, index).group >
           view.limit(domain);
  });
  const ErrorKind& kind = alone ? errc::budget_too_small : errc::budget_deadlock;
  refused.code = kind.code;
  refused.retryable = kind.retryable;
  refused.message += alone ? ". It needs that beside memory of its own which does not come back"
                           : ". Those who hold the memory are waiting too, so it gives way";
  return refused;
}

Result<> check_unplanned(const LedgerView& view, std::uint64_t id, SumMode mode) {
  const std::size_t index = view.index_of(id);
  for (const auto& [domain, unplanned] : view[index].unplanned) {
    const DomainTable seen = view.table_of(domain);
    DomainTable planned = seen;
    for (DomainFigures& figures : planned) {
      figures.unplanned = {};
    }
    // If the limit was lowered below what had been granted, an eighth more is tolerated, so that a small
    // excess does not stop a running job.
    const Bytes limit = view.limit(domain);
    const Bytes committed = view.totals_of(planned, mode).all;
    const Bytes tolerated = committed <= limit ? limit : committed + committed / 8;
    const LedgerView::DomainTotals totals = view.totals_of(seen, mode, index);
    const auto excess_of = [&](std::size_t i) {
      return std::pair{
          view.totals_of(seen, SumMode::floors, i).group - view.totals_of(planned, SumMode::floors, i).group,
          view.group_of(i)};
    };
    bool largest = totals.all > tolerated;
    for (std::size_t i = 0; largest && i < view.size(); ++i) {
      largest = seen[i].unplanned == Bytes{} || excess_of(i) <= excess_of(index);
    }
    if (largest) {
      Error error =
          refusal(view, errc::over_budget, index, domain, totals.group, limit - (totals.all - totals.group));
      error.message += fmt::format(". It was seen to use {} more than was planned", to_string(unplanned));
      return fail(std::move(error));
    }
  }
  return {};
}

Demand shortage(const LedgerView& view) {
  Demand missing;
  for (const Domain& domain : view.domains()) {
    const Bytes limit = view.limit(domain);
    Bytes most = view.totals_of(view.table_of(domain), SumMode::everything).all;
    for (std::size_t i = 0; i < view.size(); ++i) {
      if (view[i].waits_for) {
        most = std::max(most, view.totals_of(view.table_if_granted(domain, i), SumMode::everything).all);
      }
    }
    missing += Demand::only_in(domain, most - limit);
  }
  return missing;
}

bool recalls(const LedgerView& view, std::uint64_t id) {
  const ReservationRecord& record = view[view.index_of(id)];
  const Demand used = record.floor + record.allocated;
  const auto exceeds = [&](const Domain& domain, const DomainTable& table, SumMode mode) {
    return view.totals_of(table, mode).all > view.limit(domain);
  };
  if (std::ranges::any_of(used, [&](const auto& in) {
        return exceeds(in.first, view.table_of(in.first), SumMode::everything);
      })) {
    return true;
  }
  for (std::size_t i = 0; i < view.size(); ++i) {
    const auto too_much = [&](const Domain& domain, SumMode mode) {
      return exceeds(domain, view.table_if_granted(domain, i), mode);
    };
    if (const auto& request = view[i].waits_for;
        request &&
        std::ranges::any_of(used, [&](const auto& in) { return too_much(in.first, SumMode::everything); }) &&
        std::ranges::none_of(request->floor,
                             [&](const auto& in) { return too_much(in.first, SumMode::floors); })) {
      return true;
    }
  }
  return false;
}

}  // namespace tidepool::detail
