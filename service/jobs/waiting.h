#pragma once

#include <optional>
#include <span>
#include <string>

#include <tidepool/pool/budget.h>

namespace tidepool::jobs {

/// Why a queued job has not started, or why a running one stands still.
struct Waiting {
  enum class Reason { memory, job_slot, earlier_jobs, budget_too_small };

  Reason reason = Reason::earlier_jobs;
  std::string message;
  std::optional<Shortfall> shortfall;
};

[[nodiscard]] std::span<const std::string_view> names_of(Waiting::Reason);

/// Puts a queued job's wait into words. `kept_for` is the id of the job that `earlier_jobs` yields to.
[[nodiscard]] Waiting explain_wait(Waiting::Reason reason, const Shortfall& shortfall,
                                   const std::string& kept_for, const BudgetSnapshot& budget);

/// For looking figures up: it does not know whether a GPU is integrated.
[[nodiscard]] Domain domain_of(const Shortfall& shortfall);

/// Adds to an error's message who holds what in the domain of its shortfall, if it has one.
[[nodiscard]] Error with_holders(Error error, const BudgetSnapshot& budget);

}  // namespace tidepool::jobs
