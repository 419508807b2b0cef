#pragma once

#include "service/node/admission.h"
#include "service/node/peer.h"

/// Explains to a client why a queued job has not started. The reason always comes from `Admission`. These are
/// pure functions.
namespace tidepool::jobs {

/// What holds a task up on this node.
struct WaitCause {
  AdmissionDecision decision;
  /// The tasks ahead of it that were admitted, and that the budget has yet to make room for.
  std::vector<AdmissionCandidate> ahead;
  /// The budget's message, if it refused the floor of an admitted task.
  std::string refusal;

  /// A task that could start only has to wait for the scheduler to reach it.
  [[nodiscard]] Waiting::Reason reason() const {
    return decision.wait.value_or(Waiting::Reason::earlier_jobs);
  }
};

/// For a service that is the only node. It says who holds the memory.
[[nodiscard]] Waiting explain_wait(const std::string& job_id, const WaitCause& cause,
                                   const BudgetSnapshot& budget);

/// For a cluster. It names the nodes that come nearest to running the task.
[[nodiscard]] Waiting explain_wait(const Task& task, const cluster::Peers& peers);

/// For a service that cannot start any job.
[[nodiscard]] Waiting explain_wait(const Error& obstacle);

}  // namespace tidepool::jobs
