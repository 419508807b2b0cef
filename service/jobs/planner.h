#pragma once

#include <mutex>

#include "service/jobs/media_root.h"
#include "service/jobs/probe_gate.h"
#include "service/jobs/workers.h"

namespace tidepool::jobs {

/// Has workers look at jobs and GPUs, and charges that to the budget. Thread-safe; calls wait for a worker.
class Planner {
 public:
  struct Hooks {
    /// Asked before a job is checked; its error refuses the job.
    std::function<Result<>()> is_open;
    /// As `ProbeGate`'s.
    std::function<void()> on_release;
    /// Ends the calls that take no token, with `shutting_down`.
    std::stop_token closing;
  };

  /// The workers and the root must outlive it.
  Planner(Workers& workers, const MediaRoot& root, Budget budget, ProbeCost cost, Hooks hooks);

  /// What can be said against a job without reading its input.
  [[nodiscard]] Result<> check(const Job& job) const;
  /// `check`, and then as `Workers::admit`.
  [[nodiscard]] Result<Status> admit(const Job& job, const Limits& limits);
  /// `check`, and then the plan as JSON.
  [[nodiscard]] Result<std::string> plan(const Job& job, const Limits& limits);
  /// The job with the settings that come nearest to `limits`, and `rise` in its figures.
  [[nodiscard]] Result<Status> fit_again(const Job& job, const Limits& limits, const Rise& rise,
                                         const std::stop_token& stop);
  [[nodiscard]] Result<> check_outputs(const Job& job, const std::stop_token& stop);
  /// A worker is asked until it has answered once.
  [[nodiscard]] Result<std::vector<Device>> devices();

 private:
  [[nodiscard]] ProbeGate::Pass enter_gate(const Job& job, const std::stop_token& stop);
  [[nodiscard]] Error explain(Error error) const;

  Workers& workers_;
  const MediaRoot& root_;
  const Budget budget_;
  const ProbeCost cost_;
  const Hooks hooks_;
  ProbeGate probes_;

  /// Held while a worker lists the devices, so that callers share one.
  std::mutex devices_mutex_;
  std::optional<std::vector<Device>> devices_;
};

[[nodiscard]] Error shutting_down();

/// One of `MediaRoot::outputs_of` without the root, which each node may have mounted elsewhere.
[[nodiscard]] std::string name_beneath(const MediaRoot& root, const std::filesystem::path& output);

/// Whether two outputs are one file, or one would have to be the other's folder.
[[nodiscard]] bool clash(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace tidepool::jobs
