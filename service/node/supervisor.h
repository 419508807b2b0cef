#pragma once

#include <atomic>
#include <future>

#include "service/node/planner.h"
#include "service/node/roster.h"

namespace tidepool::jobs {

enum class TaskPhase {
  planning,
  /// It is planned for this machine, and waits for its reservation.
  ready,
  running,
  recovering,
  /// Its lease is to be released.
  ended,
};

/// A task that this node has leased.
struct HeldTask {
  explicit HeldTask(ClaimedTask claimed)
      : lease(claimed.task.lease), task(std::move(claimed.task)), record(std::move(claimed.record)) {}

  /// Makes the record visible to clients in place of the stored one.
  void update_live_record() {
    const std::scoped_lock lock{mutex_};
    live_record_ = record;
  }
  [[nodiscard]] std::optional<Record> live_record() const {
    const std::scoped_lock lock{mutex_};
    return live_record_;
  }

  /// Any thread may use these.
  const Lease lease;
  std::stop_source stop;
  std::atomic<bool> cancelled = false;
  /// The task's own thread is at work.
  std::atomic<bool> busy = false;
  /// Releasing the lease has failed, and will be tried again.
  std::atomic<bool> unstored = false;

  /// These belong to the task's thread while it is `busy`, and otherwise to the scheduler's thread. Only the
  /// assessments of `task` ever change.
  Task task;
  Record record;
  /// The key of this node's assessment of the task.
  std::string assessment_key;
  /// The plan for this machine, and the limits that it was made for.
  std::optional<Status> plan;
  std::optional<Limits> planned_for;
  std::uint32_t failed_plans = 0;
  /// The run has ended, and its worker has worked out lower settings for the next one.
  bool was_refitted = false;
  std::optional<Reservation> reservation;
  /// The record has a change of state that `on_change` has yet to hear of.
  bool changed = false;
  /// The node should pause before it plans another task, which also gives other nodes a chance at this one.
  bool wants_pause = false;

  /// These belong to the scheduler's thread.
  TaskPhase phase = TaskPhase::ended;
  /// Set if the task was admitted, to the floor that it was admitted with.
  std::optional<Demand> admitted;
  bool reads_urls = false;
  NodeClock::Instant start_deadline;
  std::future<void> thread;

 private:
  mutable std::mutex mutex_;
  std::optional<Record> live_record_;
};

/// What the parts of a node share. It must outlive them.
struct NodeContext {
  JobQueue& queue;
  Workers& workers;
  Budget& budget;
  const NodeOptions& options;
  NodeHealth& health;
  Planner& planner;
  cluster::Roster& roster;
};

/// The job to give the worker that runs it. The worker plans the job again, and must arrive at the GPU that
/// is charged and the settings that were fitted.
[[nodiscard]] Job as_admitted(const Record& record);

// These do the slow work on a held task, and decide what the outcome means for its job. Each runs on the
// task's own thread, and leaves the task's record as the scheduler should store it.

/// Plans the task for this machine. Sets `plan` if that succeeds.
void plan_task(const NodeContext& context, HeldTask& held);
/// Runs a task that has a reservation and is stored as running.
void run_task(const NodeContext& context, HeldTask& held);
/// Cleans up after a run whose node has died, and finishes the job or queues it again.
void recover_task(const NodeContext& context, HeldTask& held);

}  // namespace tidepool::jobs
