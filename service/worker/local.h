#pragma once

#include "service/pipeline/custody.h"
#include "service/worker/workers.h"

/// Planning and running in this process: what a worker does for the service, and the command line for itself.
namespace tidepool::jobs {

/// A plan, held against a budget, and fitted to it as nearly as the job allows.
struct Assessment {
  JobPlan plan;
  Result<> fit;
  /// The most that the job will use; the plan's total when it does not fit.
  Demand planned;
};

/// For a process that does nothing else. Fails with `probe_needs_room` if the input needs more than `room`.
[[nodiscard]] Result<Assessment> assess(const Job& job, const Limits& limits, Bytes room,
                                        const std::stop_token& stop, const pipeline::Root& root = {});

struct Fitted {
  JobPlan plan;
  Status status;
};

/// As `Workers::refit`.
[[nodiscard]] Fitted fit_to_stream(JobPlan asked, const Limits& limits, const UnplannedGrowth& rise);

/// What a worker adds to a run. The command line has only a root, which allows every path.
struct Keeping {
  pipeline::Root root;
  std::string job_id;
  Workers::OnPublish on_publish;
};

/// For a process that does nothing else. `options` must have a budget; its callbacks are replaced.
/// `on_status` is called once the job is planned, as it moves or begins to wait, and with its result.
///
/// A job with `fit` whose stream outgrows the limit starts again with lower settings. Outside a worker, one
/// that was stopped for outgrowing its plan starts again with a larger floor. That happens at most
/// `most_reruns` times, and `on_rerun` is told why before each.
[[nodiscard]] Result<> run_here(const Job& job, const RunOptions& options, const Workers::OnStatus& on_status,
                                const std::function<void(const Error& why)>& on_rerun = {},
                                const Keeping& keeping = {});

}  // namespace tidepool::jobs
