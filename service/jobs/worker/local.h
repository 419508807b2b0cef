#pragma once

#include "service/jobs/workers.h"

/// Planning and running in this process: what a worker does for the service, and the command line for itself.
namespace tidepool::jobs {

/// A plan, held against a budget, and fitted to it if the job allows that.
struct Assessment {
  JobPlan plan;
  Result<> fit;
  /// The most that the job will use; the plan's total when it does not fit.
  Demand planned;
};

[[nodiscard]] Result<Assessment> assess(const Job& job, const Limits& limits, const std::stop_token& stop);

/// For a process that does nothing else. `options` must have a budget; its callbacks are replaced.
/// `on_status` is called once the job is planned, as it moves or begins to wait, and with its result.
[[nodiscard]] Result<> run_here(const Job& job, RunOptions options, const Workers::OnStatus& on_status);

}  // namespace tidepool::jobs
