#pragma once

#include "service/node/scheduler.h"

namespace tidepool::jobs {

/// Totals over the unfinished jobs.
struct QueueSummary {
  std::size_t running = 0;
  std::size_t queued = 0;
  /// The queued jobs, by what they wait for.
  std::map<Waiting::Reason, std::size_t> waiting;
  /// The sum of the queued jobs' floors.
  Demand queued_floors;
  std::optional<Time> oldest_queued;
  /// What this machine's workers were last seen to hold.
  Demand observed;
};

/// Jobs as clients see them: the stored records, with the latest progress and the reasons for waiting. The
/// progress of a job on another node is as old as that node's last heartbeat.
///
/// Thread-safe. All functions but `observed` and `obstacle` may block on the database.
class JobView {
 public:
  /// Both must outlive it.
  JobView(const NodeContext& context, const Scheduler& scheduler)
      : context_(context), scheduler_(scheduler) {}

  [[nodiscard]] Result<Record> get(const std::string& id) const;
  [[nodiscard]] Result<Page> list(const JobQuery& query) const;
  /// The job that was submitted with this key, if any. Fails with `idempotency_conflict`.
  [[nodiscard]] Result<std::optional<Record>> recall(const Idempotency& key) const;
  /// See `JobQueue`.
  [[nodiscard]] Result<std::vector<JobEvent>> events(std::int64_t after, std::size_t limit) const {
    return context_.queue.events(after, limit);
  }
  [[nodiscard]] Result<std::int64_t> last_event_id() const { return context_.queue.last_event_id(); }

  /// A `worker` node counts only its own jobs. While the database is unreachable the queue's totals keep
  /// their last values, so that no autoscaler takes the queue for empty.
  [[nodiscard]] QueueSummary summary() const;
  /// What the job's worker was last seen to hold. Empty unless the job runs on this machine.
  [[nodiscard]] Demand observed(const std::string& id) const;
  /// Why this node can neither accept nor start jobs now, if that is so.
  [[nodiscard]] std::optional<Error> obstacle() const { return context_.health.obstacle(); }

 private:
  /// `local` is what the scheduler showed before `records` were read, so that no job appears to go backwards.
  [[nodiscard]] Result<> refresh(std::span<Record> records, std::span<const Record> local) const;
  /// Adds what other nodes have reported about the jobs that do not run here.
  [[nodiscard]] Result<> refresh_from_cluster(const std::map<std::string, Record*>& records) const;

  const NodeContext& context_;
  const Scheduler& scheduler_;

  mutable std::mutex mutex_;
  mutable std::vector<TaskGroup> last_groups_;
};

}  // namespace tidepool::jobs
