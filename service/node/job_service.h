#pragma once

#include "service/node/heartbeat.h"
#include "service/node/view.h"
#include "service/queue/file_uses.h"

namespace tidepool::jobs {

struct Accepted {
  Record record;
  /// The job was created by an earlier request with the same key.
  bool replayed = false;
};

/// One node. It adds the jobs that clients send to the queue, answers for all the jobs there, and runs the
/// tasks that it claims. On a database that is not shared, it is the cluster's only node. The devices and the
/// budget are always this machine's.
///
/// Every call is thread-safe and may block on the store; `submit`, `plan`, `probe` and `devices` also wait
/// for a worker.
class JobService {
 public:
  using LimitChange = std::function<Result<StatedLimits>(const StatedLimits&)>;

  /// The queue and the workers must outlive the service.
  [[nodiscard]] static Result<std::unique_ptr<JobService>> start(JobQueue& queue, Workers& workers,
                                                                 MediaRoot root, Budget budget,
                                                                 NodeOptions options);
  /// Stops its jobs, returns them to the queue, and leaves the cluster.
  ~JobService();

  /// If it returns a job, that job has been stored. The only node refuses a job that it can never run. A
  /// cluster accepts it, because nodes come and go.
  [[nodiscard]] Result<Accepted> submit(const Submission& submission,
                                        const std::optional<Idempotency>& key = {});
  /// The plan as JSON, for this machine's engines and the largest budget of any node.
  [[nodiscard]] Result<std::string> plan(const Job& job);
  [[nodiscard]] Result<MediaInfo> probe(const std::filesystem::path& input) { return planner_.probe(input); }
  /// Waits a few seconds for a running job to stop, and returns it still running if it has not. Fails with
  /// `job_finished` when the job succeeded or failed first.
  [[nodiscard]] Result<Record> cancel(const std::string& id);
  /// Forgets a job that has ended. Its files stay.
  [[nodiscard]] Result<> remove(const std::string& id);
  [[nodiscard]] const JobView& view() const { return view_; }
  [[nodiscard]] cluster::Roster& roster() { return roster_; }
  [[nodiscard]] FileUses& files() { return files_; }

  [[nodiscard]] Result<std::vector<Device>> devices() { return planner_.devices(); }
  [[nodiscard]] BudgetSnapshot budget() const { return budget_.snapshot(); }
  [[nodiscard]] const std::string& budget_name() const { return options_.budget_name; }
  [[nodiscard]] StatedLimits stated_limits() const { return budget_.stated_limits(); }
  /// Replaces the stated limits with what `change` makes of them; `change` must not call the service. No job
  /// is stopped, and a queued one that no longer fits stays queued.
  [[nodiscard]] Result<> change_limits(const LimitChange& change);

  /// Refuses further jobs, starts no more, and gives the running ones `drain_timeout` to end. Then it stops
  /// them, and waits until they are stored as queued.
  void drain() { scheduler_.drain(options_.drain_timeout); }
  /// Refuses further jobs, and tells the running ones to stop. They are queued again at no cost.
  void close() { scheduler_.close(); }
  /// Waits until the scheduler has acted on all that has happened so far.
  void settle() { scheduler_.settle(); }

 private:
  JobService(JobQueue& queue, Workers& workers, MediaRoot root, Budget budget, NodeOptions options);

  [[nodiscard]] Result<> join_cluster();
  void find_engines(const std::stop_token& stop);
  /// Checks a new job, and keeps clients from changing its files until it is stored.
  [[nodiscard]] Result<FileUses::MarkLock> check_and_lock(const Job& job);
  /// Plans a new job. The status is empty if the job will be planned when its turn comes.
  [[nodiscard]] Result<Status> admit(const Job& job, const Limits& limits);
  [[nodiscard]] bool may_suit_another_node(const Job& job, const Error& error);
  [[nodiscard]] Result<Record> enqueue(const Submission& submission, const std::optional<Idempotency>& key,
                                       Status status, const FileUses::MarkLock& files);
  /// Cancels the job if it is unfinished, and waits a few seconds for it to stop.
  [[nodiscard]] Result<> stop_job(const std::string& id);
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
  FileUses files_{queue_, root_};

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
