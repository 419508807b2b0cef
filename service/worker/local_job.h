#pragma once

#include "service/pipeline/run_context.h"
#include "service/worker/workers.h"

namespace tidepool::jobs {

/// What a caller of `run_local_job` is told. The calls come on its own thread, and the last two may be empty.
struct LocalJobCallbacks {
  /// Called when the job is planned, as it moves or begins to wait, and with its result.
  Workers::OnStatus on_status;
  Workers::OnPublish on_publish;
  /// For a queued job: called with the lower settings that its next run needs.
  Workers::OnStatus on_refit;
};

/// Runs a `Session` on the calling thread, in a process that does nothing else, and reports it as a job's
/// `Status`. A worker does this for the service, and the command line for itself. `options` must have a
/// budget.
[[nodiscard]] Result<> run_local_job(const Job& job, RunOptions options, pipeline::RunContext context,
                                     const LocalJobCallbacks& callbacks);

/// The status of a job that is planned for `limits` and has not started.
[[nodiscard]] Status planned_status(const JobPlan& plan, const Limits& limits,
                                    const UnplannedGrowth& growth = {});

}  // namespace tidepool::jobs
