#pragma once

#include <mutex>

#include "service/node/health.h"
#include "service/worker/workers.h"

namespace tidepool::jobs {

/// Has workers probe inputs and GPUs, and charges their memory to the budget. Thread-safe; calls wait for a
/// worker.
class Planner {
 public:
  /// The workers, the root and `health` must outlive it. See `ProbeGate` for `on_release`.
  Planner(Workers& workers, const MediaRoot& root, Budget budget, ProbeCost cost, NodeHealth& health,
          std::function<void()> on_release);

  /// Makes the calls that take no stop token fail with `shutting_down`.
  void close() { closing_.request_stop(); }
  [[nodiscard]] bool is_closing() const { return closing_.stop_requested(); }

  /// Fails if the node is shutting down or its media root is gone.
  [[nodiscard]] Result<> check_open() const;
  /// `check_open`, and the checks of a job that do not read its input.
  [[nodiscard]] Result<> check(const Job& job) const;
  /// The same for a job that some node has accepted, which may use paths that new jobs may not.
  [[nodiscard]] Result<> check_queued(const Job& job) const;
  /// Checks the path as that of a job's input, and describes the file.
  [[nodiscard]] Result<MediaInfo> probe(const std::filesystem::path& input);
  /// As `Workers::admit`, for a job that has passed `check`.
  [[nodiscard]] Result<Status> admit(const Job& job, const Limits& limits);
  /// `check`, and then the plan as JSON.
  [[nodiscard]] Result<std::string> plan(const Job& job, const Limits& limits);
  /// As `Workers::refit`, but its figures include the unplanned growth.
  [[nodiscard]] Result<Status> refit(const Job& job, const Refit& how, const std::stop_token& stop);
  /// The first successful answer is cached.
  [[nodiscard]] Result<std::vector<Device>> devices();

 private:
  /// Calls `ask` with the room that its worker may use, once that is charged to the budget.
  template <class Ask>
  [[nodiscard]] auto with_room(const Job& job, const std::stop_token& stop, const Ask& ask);
  [[nodiscard]] Result<> check_settings(const Job& job) const;
  [[nodiscard]] Error explain(Error error) const;

  Workers& workers_;
  const MediaRoot& root_;
  const Budget budget_;
  const ProbeCost cost_;
  NodeHealth& health_;
  const std::function<void()> on_release_;
  std::stop_source closing_;
  ProbeGate probes_;

  /// Held while a worker lists the devices, so that callers share one.
  std::mutex devices_mutex_;
  std::optional<std::vector<Device>> devices_;
};

}  // namespace tidepool::jobs
