#pragma once

#include "service/node/claimer.h"
#include "service/node/shared_view.h"

namespace tidepool::cluster {

struct NodeOptions {
  std::string name;
  /// As in `Heartbeat`.
  std::string instance;
  Role role = Role::all;
  std::chrono::milliseconds lease = std::chrono::seconds{15};
  /// `on_change` is told of the changes that this node makes. It and `on_fault` may be called by several
  /// threads at once.
  jobs::SchedulerOptions scheduler;
  /// It may be called by several threads at once.
  OnNotice on_notice = [](const Notice& /*notice*/) {};
  /// Some node has stored a job's end, and a webhook is owed a call.
  std::function<void()> on_delivery;
};

/// One of several services on one store. It puts the jobs that it is sent into the shared queue, answers for
/// all of them, and has a scheduler run those that it claims. The store and the workers must outlive it.
class Node final : public jobs::JobService {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Node>> start(SharedStore& store, jobs::Workers& workers,
                                                           jobs::MediaRoot root, Budget budget,
                                                           NodeOptions options);
  /// Stops its jobs, puts them back, and leaves the cluster.
  ~Node() override;

  /// A job that no node can run now is accepted, since nodes come and go. It says so while it waits.
  Result<jobs::Accepted> submit(const jobs::Submission& submission,
                                const std::optional<jobs::Idempotency>& key = {}) override;
  /// With this machine's engines, against the largest budget of any node.
  Result<std::string> plan(const Job& job) override;
  Result<> stop(const std::string& id, std::chrono::milliseconds patience) override;
  Result<> remove(const std::string& id) override { return store_.remove(id); }
  [[nodiscard]] const jobs::View& board() const override { return *view_; }

  Result<std::vector<Device>> devices() override { return scheduler_->devices(); }
  [[nodiscard]] BudgetSnapshot budget() const override { return scheduler_->budget(); }
  [[nodiscard]] const std::string& budget_name() const override { return scheduler_->budget_name(); }
  [[nodiscard]] StatedLimits stated_limits() const override { return scheduler_->stated_limits(); }
  Result<> change_limits(const LimitChange& change) override;

  void drain() override;

  [[nodiscard]] Roster& roster() { return roster_; }

 private:
  Node(SharedStore& store, jobs::MediaRoot root, NodeOptions options);

  [[nodiscard]] Result<> join(jobs::Workers& workers, Budget budget);
  void work_until(const std::stop_token& stop);
  void take(SharedStore::Signal signal);
  /// An empty status for a job that only another machine can plan.
  [[nodiscard]] Result<jobs::Status> admit(const Job& job);
  [[nodiscard]] bool others_have_more_engines();

  SharedStore& store_;
  const jobs::MediaRoot root_;
  const NodeOptions options_;
  Roster roster_;
  Leases leases_;
  Bell work_;
  /// Each of these uses those above it.
  std::unique_ptr<jobs::Scheduler> scheduler_;
  std::optional<Presence> presence_;
  std::optional<SharedView> view_;
  std::optional<Claimer> claimer_;
  std::jthread listening_;
  std::jthread taking_over_;
  std::jthread working_;
};

}  // namespace tidepool::cluster
