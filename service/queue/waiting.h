#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tidepool/pool/budget.h>

#include "service/queue/status.h"

namespace tidepool::jobs {

/// Why a queued job has not started, or why a running one stands still.
struct Waiting {
  enum class Reason { memory, job_slot, earlier_jobs, budget_too_small, store, media_root, no_node };

  Reason reason = Reason::earlier_jobs;
  std::string message;
  /// Set where memory is the cause.
  std::optional<Shortfall> shortfall;

  /// That of a running job, from its `Status::waits_for`.
  [[nodiscard]] static Waiting for_memory(const Error& why) {
    return {Reason::memory, why.message, why.shortfall};
  }
};

[[nodiscard]] std::span<const std::string_view> names_of(Waiting::Reason);

/// What a queued job waits for. It is put into words only when a client asks.
struct Hold {
  struct Claim {
    std::string job;
    Demand floor;
  };

  Waiting::Reason reason = Waiting::Reason::job_slot;
  Shortfall shortfall;
  /// The id of the job that `earlier_jobs` yields to.
  std::string kept_for;
  /// For `memory`: the jobs ahead of it that were let in, and that the budget has yet to make room for.
  std::vector<Claim> ahead;
  /// The budget's own words, if the job was let in and the budget refused it.
  std::string refusal;
};

/// What the budget calls the job with that id.
[[nodiscard]] std::string holder_name(const std::string& id);

[[nodiscard]] Waiting explain_wait(const std::string& id, const Hold& hold, const BudgetSnapshot& budget);

/// For looking figures up: it does not know whether a GPU is integrated.
[[nodiscard]] Domain domain_of(const Shortfall& shortfall);

/// Adds to an error's message who holds what in the domain of its shortfall, if it has one.
[[nodiscard]] Error with_holders(Error error, const BudgetSnapshot& budget);

/// Where an error's need is above a limit that another process set, says so. It is then retryable, unless the
/// limit in `own`, which the user gave, is too low as well.
[[nodiscard]] Error with_limit_setter(Error error, const BudgetSnapshot& budget, const StatedLimits& own);

/// The error of a run, restated for a job whose `lowest` settings are still above `limits`.
[[nodiscard]] Error beyond_fitting(Error error, const Status& lowest, const Limits& limits);

/// Ends the last sentence of `message` if it is open, and adds another.
void add_sentence(std::string& message, const std::string& sentence);

}  // namespace tidepool::jobs
