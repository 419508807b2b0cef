#pragma once

// The rules of a budget, as pure functions of a view of its ledger. `id` must name a reservation in the view.

#include <cstdint>

#include <tidepool/pool/error.h>

#include "pool/ledger_view.h"

namespace tidepool::detail {

[[nodiscard]] inline bool must_wait(const Result<>& outcome) {
  return !outcome && outcome.error().is(errc::budget_busy);
}

/// Whether a reservation may change to this floor and these charges.
[[nodiscard]] Result<> check_increase(const LedgerView& view, std::uint64_t id, const Demand& floor,
                                      const Demand& allocated);

/// Whether a waiting reservation must fail: no order of finishing lets its group continue, and it is the last
/// such group to have asked. With `SumMode::floors` the answer cannot change while they all wait.
[[nodiscard]] bool is_deadlock_victim(const LedgerView& view, std::uint64_t id, LedgerView::SumMode mode);
/// Turns the victim's last refusal into the error that it fails with.
[[nodiscard]] Error explain_deadlock(const LedgerView& view, std::uint64_t id, Error refused);

/// Fails if unplanned memory takes the total past the limit, and this reservation's group has the most of it.
[[nodiscard]] Result<> check_unplanned(const LedgerView& view, std::uint64_t id, LedgerView::SumMode mode);

/// How far the budget is over its limits, or would be if the largest waiting request were granted.
[[nodiscard]] Demand shortage(const LedgerView& view);
/// Whether returning loans in a domain that this reservation uses would let a waiting request be granted, or
/// would help a budget that is over its limit.
[[nodiscard]] bool recalls(const LedgerView& view, std::uint64_t id);

}  // namespace tidepool::detail
