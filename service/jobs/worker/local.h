#pragma once

#include "service/jobs/workers.h"

/// Planning and running in this process: what a worker does for the service, and the command line for itself.
namespace tidepool::jobs {

/// A plan, held against a budget.
struct Assessment {
  JobPlan plan;
  Result<> fit;
  /// What to reserve; the plan's total when it does not fit.
  Demand planned;
};

[[nodiscard]] Result<Assessment> assess(const Job& job, const Limits& limits, const std::stop_token& stop);

/// `on_status` is called once the job is planned, as it moves, and with its result.
[[nodiscard]] Result<> run_here(const Job& job, const Limits& limits, const std::stop_token& stop,
                                const Workers::OnStatus& on_status);

}  // namespace tidepool::jobs
