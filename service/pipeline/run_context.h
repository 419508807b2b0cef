#pragma once

#include <tidepool/pipeline/run.h>

#include "service/pipeline/plan/unplanned_growth.h"
#include "service/pipeline/probe_limit.h"
#include "service/pipeline/storage/root.h"

// What the service's workers and the command line add to the library's public calls.
namespace tidepool::pipeline {

struct SavedProbe;

/// Where a session opens files, and whom it tells of its steps. The callbacks run on the session's thread,
/// and any of them may be empty. The public calls use the defaults.
struct RunContext {
  Root root;
  /// Temporary files are named after it, so that they can be found after a crash.
  std::string job_id;
  /// Called with the final report and the printed `Receipt` when only the renames are left. If it fails, the
  /// run fails with its error and publishes nothing.
  std::function<Result<>(const Report& report, const std::string& receipt)> on_publish;
  /// Called with the plan of each run, and with the growth that the run is known to need on top of it.
  std::function<void(const JobPlan& plan, const UnplannedGrowth& growth)> on_plan;
  /// Called when a run has failed for lack of memory.
  std::function<void(const Shortfall& shortfall)> on_shortfall;
  /// Set for a job that a queue has admitted. The session then makes only one run, because the queue decides
  /// when and where the job starts again. If that run needs lower settings, the session still works them out,
  /// and passes them to `on_plan` before it fails.
  std::optional<QueuedRun> queued;
  /// As for `probe_inputs`. It must outlive the session.
  SavedProbe* saved_probe = nullptr;
};

/// The limits that a job with `fit` is fitted to.
struct FitTarget {
  Limits limits;
  UnplannedGrowth growth;
};

/// This and `plan_in` fail with `probe_needs_room` if reading the input's header needs more than `limit`.
[[nodiscard]] Result<MediaInfo> probe_in(const Root& root, const std::filesystem::path& input,
                                         const std::stop_token& stop, const ProbeLimit& limit = {});
/// With a `target`, a job with `fit` gets the nearest settings to it, even if they are not low enough.
[[nodiscard]] Result<JobPlan> plan_in(const Root& root, const Job& job, const std::stop_token& stop,
                                      const ProbeLimit& limit = {},
                                      const std::optional<FitTarget>& target = {},
                                      SavedProbe* saved = nullptr);
[[nodiscard]] Result<> check_outputs_in(const Root& root, const Job& job, const std::string& job_id = {},
                                        const std::stop_token& stop = {});
/// Makes one run of a plan: reserves its floor, transcodes, checks the outputs and publishes them.
[[nodiscard]] Result<Report> run_in(const RunContext& context, const JobPlan& plan,
                                    const RunOptions& options);

}  // namespace tidepool::pipeline
