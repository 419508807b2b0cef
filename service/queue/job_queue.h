#pragma once

#include <memory>

#include "service/queue/database.h"
#include "service/queue/event.h"

namespace tidepool::jobs {

/// The durable queue of jobs and their tasks. Nodes lease tasks from it, and every change to a leased task's
/// job is checked against the lease.
///
/// A write is atomic, and includes its event and its webhook delivery. Calls block for a bounded time, are
/// thread-safe, and may fail with `store_failed`. On a shared database such a call may have taken effect, if
/// the connection broke at its end, so every call is safe to repeat.
class JobQueue final : public Outbox {
 public:
  /// Brings a page's unfinished jobs up to date before they are printed.
  using Refresh = std::function<Result<>(std::vector<Record>&)>;

  explicit JobQueue(std::unique_ptr<store::Database> database) : database_(std::move(database)) {}

  [[nodiscard]] bool is_shared() const { return database_->is_shared(); }
  /// For `FileUses` and the secret of links, which have queries of their own.
  [[nodiscard]] store::Database& database() { return *database_; }

  // Jobs.

  /// Adds a queued job with its task, or a finished job. Fails with `idempotency_conflict` if another job has
  /// the key, with `queue_full`, and with `output_conflict` if one of `outputs` is, contains or lies in an
  /// output of an unfinished job. Only a hash of the key's request is stored. `FileUses` makes the `marks`.
  [[nodiscard]] Result<> enqueue(const Record& record, const std::optional<Idempotency>& key = {},
                                 const std::vector<std::string>& outputs = {},
                                 std::size_t max_queued = SIZE_MAX,
                                 const std::vector<std::string>& marks = {});
  /// Ends a queued job, along with any lease on its task, and returns it. Marks a running job for its node to
  /// stop, and leaves a finished one alone. Fails with `job_not_found`.
  [[nodiscard]] Result<std::optional<Record>> cancel(const std::string& id);
  /// Fails with `job_not_found` or `job_unfinished`.
  [[nodiscard]] Result<> remove(const std::string& id);
  /// Removes up to `limit` jobs that finished before that time, without events, and returns how many.
  [[nodiscard]] Result<std::size_t> prune(Time finished_before, std::size_t limit);
  /// Tests whether the disk takes a write. No data changes.
  [[nodiscard]] Result<> try_writing();

  /// Fails with `job_not_found`.
  [[nodiscard]] Result<Record> get(const std::string& id);
  /// The id of the job that has this key. Fails with `idempotency_conflict` if its request was different.
  [[nodiscard]] Result<std::optional<std::string>> recall(const Idempotency& key);
  /// Leaves out a job that no longer passes the filter after `refresh`. Fails with `invalid_query` for a
  /// malformed cursor.
  [[nodiscard]] Result<Page> list(const JobQuery& query, const Refresh& refresh = {});
  /// The queued and running jobs, in order of arrival.
  [[nodiscard]] Result<std::vector<Record>> unfinished();
  [[nodiscard]] Result<std::size_t> queued_count();

  /// The first `limit` events with ids above `after`. Only the newest `events_kept` are stored.
  [[nodiscard]] Result<std::vector<JobEvent>> events(std::int64_t after, std::size_t limit);
  /// Zero before the first event.
  [[nodiscard]] Result<std::int64_t> last_event_id();

  // Tasks. Free tasks are in line by priority, and then by arrival.

  /// The first `count` free tasks.
  [[nodiscard]] Result<std::vector<Task>> front(std::size_t count);
  /// The first free task of each shape, in the order of the line. The cost grows with the number of shapes
  /// and not with the length of the line.
  [[nodiscard]] Result<std::vector<Task>> first_of_each_shape();
  /// The tasks of these jobs. A finished job has none.
  [[nodiscard]] Result<std::vector<Task>> tasks_of(const std::vector<std::string>& job_ids);
  [[nodiscard]] Result<std::vector<TaskGroup>> queued_groups();

  /// Leases the first of `choices` that is still free, unless the node is drained. The job stays queued.
  [[nodiscard]] Result<std::optional<ClaimedTask>> claim(const std::vector<TaskId>& choices,
                                                         const std::string& node,
                                                         std::chrono::milliseconds duration);
  /// Leases a queued or running task whose lease has expired. Holders get one more `duration` in which to
  /// renew after the database has started, and after `node` itself was cut off from it.
  [[nodiscard]] Result<std::optional<ClaimedTask>> take_over(const std::string& node,
                                                             std::chrono::milliseconds duration);
  /// Stores a running job, and keeps the lease. Fails with `lease_lost`. Fails with `cancelled` if the record
  /// has a `publication` and a client has cancelled the job, unless the record is itself `cancelling`.
  [[nodiscard]] Result<> update(const Task& task, const Record& record);
  /// Stores a queued or finished job with the task's assessments, and ends the lease. If a client has
  /// cancelled the job, a queued `record` is cancelled first. Fails with `lease_lost`.
  [[nodiscard]] Result<> release(const Task& task, Record& record);

  // Nodes.

  /// Fails with `node_name_taken` while another instance with that name is alive. Heartbeats have their own
  /// connection, so other calls never delay them.
  [[nodiscard]] Result<HeartbeatReply> heartbeat(const HeartbeatMessage& message);
  [[nodiscard]] Result<> leave(const std::string& node, const std::string& instance);
  /// Sorted by name. A node that has been silent for an hour is forgotten.
  [[nodiscard]] Result<std::vector<ClusterMember>> members();
  /// Fails with `node_not_found`.
  [[nodiscard]] Result<> set_drained(const std::string& node, bool drained);
  /// See `Database::listen`.
  void listen(const std::function<void(QueueSignal)>& on_signal, const std::stop_token& stop) {
    database_->listen(on_signal, stop);
  }

  // Webhooks.

  Result<std::vector<Delivery>> due(Time now, std::size_t limit) override;
  Result<bool> reserve(const Delivery& delivery, std::chrono::milliseconds time) override;
  Result<> note_attempt(const std::string& job_id, const Webhook& webhook) override;

 private:
  /// Stores the job if the task's lease is unchanged, and its state too if `only_if_queued` is set.
  [[nodiscard]] Result<> write(const Task& task, const Record& record, bool only_if_queued = false);

  const std::unique_ptr<store::Database> database_;
};

}  // namespace tidepool::jobs
