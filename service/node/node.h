#pragma once

#include "service/node/heartbeat.h"
#include "service/node/job_service.h"

namespace tidepool::jobs {

/// One service. It adds the jobs that clients send to the queue, answers for all the jobs there, and runs the
/// tasks that it claims. On a database that is not shared, it is the cluster's only node.
class ServiceNode final : public JobService {
 public:
  /// The queue and the workers must outlive the node.
  [[nodiscard]] static Result<std::unique_ptr<ServiceNode>> start(JobQueue& queue, Workers& workers,
                                                                  MediaRoot root, Budget budget,
                                                                  NodeOptions options);
  /// Stops its jobs, returns them to the queue, and leaves the cluster.
  ~ServiceNode() override;

  /// The only node refuses a job that it can never run. A cluster accepts it, because nodes come and go.
  Result<Accepted> submit(const Submission& submission, const std::optional<Idempotency>& key = {}) override;
  /// Plans with this machine's engines, against the largest budget of any node.
  Result<std::string> plan(const Job& job) override;
  Result<> stop(const std::string& id, std::chrono::milliseconds patience) override;
  Result<> remove(const std::string& id) override;
  [[nodiscard]] const JobView& view() const override { return view_; }

  Result<std::vector<Device>> devices() override { return planner_.devices(); }
  [[nodiscard]] BudgetSnapshot budget() const override { return budget_.snapshot(); }
  [[nodiscard]] const std::string& budget_name() const override { return options_.budget_name; }
  [[nodiscard]] StatedLimits stated_limits() const override { return budget_.stated_limits(); }
  Result<> change_limits(const LimitChange& change) override;

  void drain() override { scheduler_.drain(options_.drain_timeout); }
  /// Refuses further jobs, and tells the running ones to stop. They are queued again at no cost.
  void close() { scheduler_.close(); }
  /// Waits until the scheduler has acted on all that has happened so far.
  void settle() { scheduler_.settle(); }

  [[nodiscard]] cluster::Roster& roster() { return roster_; }

 private:
  ServiceNode(JobQueue& queue, Workers& workers, MediaRoot root, Budget budget, NodeOptions options);

  [[nodiscard]] Result<> join_cluster();
  void find_engines(const std::stop_token& stop);
  /// Checks and plans a new job. The status is empty if the job will be planned when its turn comes.
  [[nodiscard]] Result<Status> admit(const Job& job, const Limits& limits);
  [[nodiscard]] bool may_suit_another_node(const Job& job, const Error& error);
  [[nodiscard]] Result<Record> enqueue(const Submission& submission, const std::optional<Idempotency>& key,
                                       Status status);
  /// Tells the scheduler of a change. The only node also waits for the effect, so that the reply shows it.
  void reschedule();

  JobQueue& queue_;
  const MediaRoot root_;
  Budget budget_;
  const NodeOptions options_;
  /// Serialises changes of the limits.
  std::mutex limits_mutex_;
  /// SQLite's lists rely on jobs being stored in the order of their creation times.
  std::mutex arrival_mutex_;

  /// Each of these uses those above it.
  NodeHealth health_;
  Planner planner_;
  cluster::Roster roster_;
  const NodeContext context_;
  Scheduler scheduler_;
  JobView view_;
  std::optional<Heartbeat> heartbeat_;
  std::jthread listener_;
  std::jthread engine_probe_;
};

}  // namespace tidepool::jobs
