#pragma once

#include <tidepool/pipeline/run.h>

#include "service/pipeline/probe_limit.h"
#include "service/pipeline/storage/root.h"

// The library's calls as the service's workers make them: beneath a root, and with leave to publish.
namespace tidepool::pipeline {

/// How a run's files are kept. The default is that of the public calls.
struct RunContext {
  Root root;
  /// The names of temporary files derive from it, so that `clear_up` finds them.
  std::string job_id;
  /// Called on the run's thread with its last report and a printed `Receipt`, when only the renames are left.
  /// An error ends the run, and nothing is published.
  std::function<Result<>(const Report& report, const std::string& receipt)> on_publish;
};

/// These two fail with `probe_needs_room` if the input needs more than `limit`.
[[nodiscard]] Result<MediaInfo> probe_in(const Root& root, const std::filesystem::path& input,
                                         const std::stop_token& stop, const ProbeLimit& limit = {});
[[nodiscard]] Result<JobPlan> plan_in(const Root& root, const Job& job, const std::stop_token& stop,
                                      const ProbeLimit& limit = {});
/// `plan_in` with as much room as the input needs. More than the usual room is reserved in the budget of
/// `options` meanwhile.
[[nodiscard]] Result<JobPlan> plan_within_budget(const Root& root, const Job& job, const RunOptions& options);
[[nodiscard]] Result<> check_outputs_in(const Root& root, const Job& job, const std::string& job_id = {},
                                        const std::stop_token& stop = {});
[[nodiscard]] Result<Report> run_in(const RunContext& custody, const JobPlan& plan,
                                    const RunOptions& options);

}  // namespace tidepool::pipeline
