#pragma once

// Every rule of a budget, as pure functions of its books. `id` names a holding that is in them.

#include <cstdint>

#include <tidepool/pool/error.h>

#include "pool/books.h"

namespace tidepool::detail {

[[nodiscard]] inline bool must_wait(const Result<>& outcome) {
  return !outcome && outcome.error().is(errc::budget_busy);
}

/// Whether a holding may change to these figures.
[[nodiscard]] Result<> check_claim(const Books& books, std::uint64_t id, const Demand& floor,
                                   const Demand& allocated);

/// Whether a waiting holding is the one to give way, because no order of finishing lets its party go on. By
/// floors alone, that cannot change while they all wait.
[[nodiscard]] bool must_give_way(const Books& books, std::uint64_t id, Books::Count count);
/// The error to give way with, from the refusal that it got.
[[nodiscard]] Error explain_deadlock(const Books& books, std::uint64_t id, Error refused);

/// Fails when unplanned memory takes the sum past the limit, and this holding's party has the most of it.
[[nodiscard]] Result<> check_unplanned(const Books& books, std::uint64_t id, Books::Count count);

/// What is held beyond the limits, or is missing for the largest request that waits.
[[nodiscard]] Demand shortage(const Books& books);
/// Whether returning loans would end a shortage, or ease an overdraft, in a domain that this holding uses.
[[nodiscard]] bool recalls(const Books& books, std::uint64_t id);

}  // namespace tidepool::detail
