#pragma once

#include <mutex>

#include "service/node/probe_gate.h"
#include "service/queue/media_root.h"
#include "service/worker/workers.h"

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
  /// As `Workers::admit`, for a job that has passed `check`.
  [[nodiscard]] Result<Status> admit(const Job& job, const Limits& limits);
  /// `check`, and then the plan as JSON.
  [[nodiscard]] Result<std::string> plan(const Job& job, const Limits& limits);
  /// As `Workers::refit`, but with the rise in its figures.
  [[nodiscard]] Result<Status> refit(const Job& job, const Refit& how, const std::stop_token& stop);
  /// A worker is asked until it has answered once.
  [[nodiscard]] Result<std::vector<Device>> devices();

 private:
  /// Calls `ask` with the room that its worker may use, once that is charged to the budget.
  template <class Ask>
  [[nodiscard]] auto probe(const Job& job, const std::stop_token& stop, const Ask& ask);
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

}  // namespace tidepool::jobs
