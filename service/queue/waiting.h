#pragma once

#include <optional>
#include <span>
#include <string>

#include <tidepool/pool/budget.h>

#include "service/pipeline/plan/shortfall.h"
#include "service/queue/status.h"

namespace tidepool::jobs {

using pipeline::add_sentence;
using pipeline::domain_of;
using pipeline::with_holders;

/// Why a queued job has not started, or why a running one is paused.
struct Waiting {
  enum class Reason { memory, job_slot, earlier_jobs, budget_too_small, store, media_root, no_node };

  Reason reason = Reason::earlier_jobs;
  std::string message;
  /// Set where memory is the cause.
  std::optional<Shortfall> shortfall;
};

[[nodiscard]] std::span<const std::string_view> names_of(Waiting::Reason);

/// The name under which a job holds memory in the budget.
[[nodiscard]] std::string holder_name(const std::string& id);

/// The id of the other process that set a domain's limit, or zero.
[[nodiscard]] int limit_setter(const BudgetSnapshot& budget, const Domain& domain);

/// If the memory that an error asks for is above a limit that another process set, adds that to the message.
/// The error is then retryable, unless the limit that the user gave in `own` is also too low.
[[nodiscard]] Error with_limit_setter(Error error, const BudgetSnapshot& budget, const StatedLimits& own);

}  // namespace tidepool::jobs
