#pragma once

#include <list>
#include <thread>

#include "service/node/queue_window.h"
#include "service/node/supervisor.h"
#include "service/node/wait_reason.h"

namespace tidepool::jobs {

/// Claims tasks from the queue as `Admission` allows, reserves their floors, and runs each on a thread.
///
/// One thread does all of that in repeated passes, and is the only one that claims or releases a lease. Other
/// threads leave requests for it and read what it publishes. So `mutex_` guards only that exchange, and is
/// never held while the database, the budget or a worker is called. scheduler.cpp has the thread and the ends
/// of tasks, and dispatch.cpp has their starts.
///
/// Public functions are thread-safe.
class Scheduler {
 public:
  /// The owner must call `drain` before it destroys the scheduler.
  explicit Scheduler(const NodeContext& context);

  /// Call it once. On a database that is not shared, it first recovers the tasks of the previous process.
  [[nodiscard]] Result<> start();

  /// Requests a pass, because the queue or the budget may have changed.
  void wake();
  /// Requests a pass, and waits a few seconds at most for it to end.
  void settle();
  /// Lets a task that waits for memory have what was just released, before anything else can take it.
  void memory_released();
  /// Requests a search for queued jobs that must be planned again.
  void review_plans();
  /// Stops the job if this node holds it, and returns whether it does.
  bool cancel(const std::string& job_id);
  /// Shows a job as cancelled although the store has failed, and stores that when it can.
  void store_cancel_later(const Record& cancelled);

  /// Starts no more tasks, and waits for the running ones. After `timeout` it calls `close`.
  void drain(std::chrono::milliseconds timeout);
  /// Starts no more tasks, and tells the running ones to stop.
  void close();

  /// A node of a cluster claims nothing until it knows its engines.
  void set_engines(std::vector<Engine> engines);
  /// Acts on the reply to a heartbeat. The node may claim tasks until `valid_until`.
  void apply(const HeartbeatReply& reply, NodeClock::Instant valid_until);
  [[nodiscard]] std::vector<LeaseRenewal> renewals() const;
  [[nodiscard]] cluster::NodeReport report() const;

  /// The jobs of which this node knows more than the database: those that run here, and those whose end could
  /// not be stored.
  [[nodiscard]] std::vector<Record> live_records() const;
  [[nodiscard]] std::optional<Record> live_record(const std::string& job_id) const;
  /// Why a queued task has not started on this node, as of the last pass.
  [[nodiscard]] WaitCause wait_cause(const AdmissionCandidate& task) const;

 private:
  /// A candidate for admission, and the task that it stands for.
  struct LineEntry {
    TaskId id;
    std::int64_t sequence = 0;
    AdmissionCandidate candidate;
    /// Null for a free task.
    HeldTask* held = nullptr;
  };

  /// A task's request for its floor, which keeps its place in the budget's line.
  struct FloorAsk {
    Reservation reservation;
    /// When the budget first refused the floor although admission had allowed it.
    std::optional<NodeClock::Instant> refused_at;
  };

  /// What one pass decided.
  struct PassResult {
    Admission admission{{}, {}};
    std::map<std::string, WaitCause> causes;
  };

  /// What a node of a cluster knows from its heartbeat and its GPUs.
  struct Membership {
    std::optional<std::vector<Engine>> engines;
    bool drained = false;
    NodeClock::Instant valid_until;
  };

  // scheduler.cpp
  void wait_for_pass();
  void run_passes(const std::stop_token& stop);
  void pass();
  /// Does what no event prompts, about once a second.
  void upkeep();
  void retry_writes();
  /// Returns whether it found an expired lease.
  bool take_over();
  /// Joins the threads that have ended, and releases the leases of the tasks that have.
  void collect();
  /// Returns false if the store has failed.
  [[nodiscard]] bool release(HeldTask& held);
  HeldTask& hold(ClaimedTask claimed);
  /// Returns false if no thread can be started.
  bool launch(HeldTask& held, TaskPhase phase, std::function<void()> work);
  [[nodiscard]] bool holds(const TaskId& id) const;
  [[nodiscard]] bool is_in(TaskPhase phase) const;
  /// Whether no obstacle applies, and the node's leases were renewed a moment ago.
  [[nodiscard]] bool is_healthy() const;
  [[nodiscard]] Membership membership() const;

  // dispatch.cpp
  /// Starts or claims at most one task, and returns whether another call might do more.
  bool dispatch();
  [[nodiscard]] Capacity capacity(const BudgetSnapshot& budget) const;
  /// The tasks that run here or are about to. It takes their slots and unreserved floors from `capacity`.
  [[nodiscard]] std::vector<LineEntry> held_entries(Capacity& capacity);
  [[nodiscard]] bool may_claim() const;
  /// Returns a function that gives a free task's floor on this node, or nothing if the node cannot run it.
  [[nodiscard]] std::function<std::optional<Demand>(const Task&)> floors_here(const Capacity& capacity) const;
  /// Asks the budget for the floors that the decisions allow, and begins the first task that gets its floor.
  bool carry_out(const std::vector<LineEntry>& entries, const Capacity& capacity, PassResult& result);
  /// Returns the reservation if the budget grants it. Otherwise the task keeps its place in the budget's
  /// line.
  [[nodiscard]] Result<Reservation> ask(const LineEntry& entry, bool admitted);
  bool begin(const std::vector<LineEntry>& entries, std::span<const AdmissionDecision> decisions,
             bool may_choose, const Capacity& capacity, Reservation reservation);
  [[nodiscard]] HeldTask* claim(const std::vector<TaskId>& choices);
  void plan(HeldTask& held);
  void start(HeldTask& held, Reservation reservation);
  /// Finds the queued jobs whose plans depend on limits that have changed.
  [[nodiscard]] Result<> find_stale_plans();
  void note_if_stale(const TaskId& id, const Record& record, std::uint32_t failed_plans = 0);
  void refit_next();

  const NodeContext& context_;
  const NodeOptions& options_;
  const NodeClock& clock_;
  const bool shared_;
  /// Distinguishes this process's assessments from those of an earlier one, whose settings may have differed.
  const Time started_at_;

  /// A loan that was recalled has not come back, so loans count as held.
  std::atomic<bool> loans_stay_ = false;
  std::atomic<bool> waits_for_memory_ = false;
  std::atomic<bool> queue_changed_ = false;
  std::atomic<bool> plans_need_review_ = false;

  /// These belong to the scheduler's thread.
  QueueWindow window_;
  std::map<TaskId, FloorAsk> asks_;
  std::map<TaskId, std::uint32_t> free_passes_used_;
  /// The tasks to plan again before they start, each with the number of failed tries. A node of a cluster has
  /// none, because it plans every task that it claims.
  std::map<TaskId, std::uint32_t> stale_plans_;
  Limits reviewed_limits_;
  NodeClock::Instant upkeep_due_;
  NodeClock::Instant planning_resumes_;
  bool may_find_expired_leases_ = true;
  bool short_of_threads_ = false;
  int lost_races_ = 0;

  /// Guards what follows. Only the scheduler's thread changes `held_`, so it may read that without the lock.
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t passes_requested_ = 0;
  std::uint64_t passes_done_ = 0;
  Membership membership_;
  std::shared_ptr<const PassResult> last_pass_ = std::make_shared<PassResult>();
  std::map<std::string, Record> unstored_cancels_;
  std::list<HeldTask> held_;
  std::jthread thread_;
};

}  // namespace tidepool::jobs
