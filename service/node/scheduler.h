#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "service/node/admission.h"
#include "service/node/board.h"
#include "service/node/planner.h"
#include "service/node/sharing.h"
#include "service/queue/desk.h"
#include "service/queue/errors.h"

namespace tidepool::jobs {

struct SchedulerOptions {
  std::size_t max_jobs = 1;
  /// A job fails when this many of its workers have died or hung.
  std::uint32_t max_crashes = 3;
  /// Or when the service has died this often while it ran, since the job may be the cause.
  std::uint32_t max_interruptions = 10;
  /// A job is refused while this many are queued.
  std::size_t max_queued = 10'000;
  /// How long a finished job is kept; for good if empty.
  std::optional<std::chrono::milliseconds> retention;
  /// How long running jobs may go on after `drain`.
  std::chrono::milliseconds drain_timeout = std::chrono::seconds{10};
  /// Told of each change of state after the attempt to store it, and when the store begins to fail. They are
  /// called in order, with the scheduler's lock held, so they must not call it.
  std::function<void(const Record&)> on_change;
  std::function<void(const Error&)> on_fault;
  /// What clients are told that the budget is called.
  std::string budget_name;
  ProbeCost probe_cost;
  /// How long a job keeps its slot after a run that failed as `internal`, and waits after a refit that
  /// failed.
  std::chrono::milliseconds fault_pause = std::chrono::seconds{2};
  /// Set for a node's scheduler, which gets its jobs by `take` and keeps none queued. It must outlive it.
  Sharing* sharing = nullptr;
};

/// Takes jobs in, and runs them as admission.h decides. A job's floor is reserved whole before it starts, and
/// its worker borrows the rest.
///
/// Thread-safe. The store and the workers must outlive it.
class Scheduler final : public JobService {
 public:
  /// Resumes the store's unfinished jobs.
  [[nodiscard]] static Result<std::unique_ptr<Scheduler>> start(JobStore& store, Workers& workers,
                                                                MediaRoot root, Budget budget,
                                                                SchedulerOptions options);
  /// Closes, and waits for the running jobs to stop.
  ~Scheduler() override;

  /// A job that can never fit the budget is refused.
  Result<Accepted> submit(const Submission& submission, const std::optional<Idempotency>& key = {}) override;
  Result<std::string> plan(const Job& job) override { return planner_.plan(job, budget_.limits()); }
  Result<> stop(const std::string& id, std::chrono::milliseconds patience) override;
  Result<> remove(const std::string& id) override;
  [[nodiscard]] const Board& board() const override { return board_; }

  Result<std::vector<Device>> devices() override { return planner_.devices(); }
  [[nodiscard]] BudgetSnapshot budget() const override { return budget_.snapshot(); }
  [[nodiscard]] const std::string& budget_name() const override { return options_.budget_name; }
  [[nodiscard]] StatedLimits stated_limits() const override { return budget_.stated_limits(); }
  Result<> change_limits(const LimitChange& change) override;

  void drain() override;
  /// Refuses further jobs and tells the running ones to stop. They are stored as queued, for the next start.
  void close();

  [[nodiscard]] Planner& planner() { return planner_; }

  /// Starts a queued job whose status is planned for `limits`, if it can within `patience`, and says whether
  /// it did. Otherwise the job is written back as queued. This and the next are for `sharing` only.
  [[nodiscard]] bool take(Record record, const Limits& limits, std::chrono::milliseconds patience);
  /// Writes a job again, and so stops it if it is no longer this node's.
  void confirm(const std::string& id);

 private:
  using Clock = std::chrono::steady_clock;

  /// A job that is unfinished, or whose end is not stored yet.
  struct Entry {
    Record record;
    std::vector<std::filesystem::path> outputs;
    std::stop_source stop;
    bool stored = true;

    /// A running job's floor, or a queued job's place in the budget's line.
    std::optional<Reservation> reservation;
    /// When the budget first refused the job a floor that only loans were in the way of.
    std::optional<Clock::time_point> refused_at;
    std::uint32_t passes = 0;
    /// The limits that it was last planned for; unknown after a restart.
    std::optional<Limits> fitted_to;
    std::uint32_t failed_refits = 0;

    void leave_line() {
      reservation.reset();
      refused_at.reset();
    }
  };
  using Entries = std::list<Entry>;

  Scheduler(JobStore& store, Workers& workers, MediaRoot root, Budget budget, SchedulerOptions options);

  [[nodiscard]] Result<> check_open();
  void refit(const std::string& id, const Job& job, const Limits& limits, const UnplannedGrowth& rise,
             bool unplanned);
  /// Lowers the settings of a running job whose stream has outgrown `limits`, if that is enough. Returns the
  /// error to settle the run with. It releases `lock` meanwhile.
  [[nodiscard]] Error fit_to_stream(Entry& entry, Error error, const Limits& limits,
                                    std::unique_lock<std::mutex>& lock);
  void run(Entries::iterator entry);
  /// Runs the job and clears up after it. It releases `lock` meanwhile.
  [[nodiscard]] Result<> attempt(Entries::iterator entry, std::unique_lock<std::mutex>& lock);
  /// Stores what a run is about to publish. A failure forbids it to.
  [[nodiscard]] Result<> prepare_to_publish(Entries::iterator entry, const Publication& publication);
  void tend();
  void prune();
  /// Looks at the media root, and takes note of what it finds.
  Result<> check_root();

  [[nodiscard]] Result<> check_queue_locked() const;
  [[nodiscard]] Result<> check_conflicts_locked(const std::vector<std::filesystem::path>& outputs) const;
  [[nodiscard]] Entries::iterator find_locked(const std::string& id);
  [[nodiscard]] bool in_state_locked(const std::string& id, State state);
  [[nodiscard]] Result<Accepted> accept_locked(Entry entry, const std::optional<Idempotency>& key);
  void resume_locked(Record record);
  void stop_starting_locked();
  /// For every queued job.
  void leave_line_locked();
  void dispatch_locked();
  void carry_out_locked(const std::vector<Verdict>& verdicts, const std::vector<Entries::iterator>& jobs,
                        const Limits& limits);
  [[nodiscard]] Result<> ask_locked(Entry& entry, const Demand& floor);
  /// False if there is no thread to be had; `tend` comes back to it.
  [[nodiscard]] bool launch_locked(std::function<void()> task);
  /// False if the start cannot be launched or stored, and so does not take place.
  [[nodiscard]] bool start_locked(Entries::iterator entry, const Limits& limits);
  /// Whether the job has to be fitted to `limits` before it may start. It sees to that, one job at a time.
  [[nodiscard]] bool refit_locked(Entry& entry, const Limits& limits);
  /// `outgrew` says that the run needed more than the floor that it started with.
  void settle_locked(Entry& entry, const Result<>& outcome, bool outgrew, const Limits& limits);
  /// Stores and announces a change of state. It erases an entry that is finished, or no longer this node's.
  void commit_locked(Entries::iterator entry);
  void store_locked(Entries::iterator entry, const std::function<void(const Record&)>& announce = {});
  /// It may cancel a queued record, as `Sharing::write` says.
  [[nodiscard]] Result<> write_locked(Record& record);
  /// Takes note of how a write to the store went, and returns it.
  Result<> written_locked(Result<> outcome);
  void recover_store_locked();
  void post_obstacle_locked();

  JobStore& store_;
  Workers& workers_;
  const MediaRoot root_;
  Budget budget_;
  const SchedulerOptions options_;
  std::stop_source closing_;
  Planner planner_;
  Board board_;

  /// Guards what follows. It is taken before the locks of the store and the budget.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// In order of arrival.
  Entries entries_;
  std::size_t running_ = 0;
  /// A queued job waits for memory.
  bool polling_ = false;
  bool refitting_ = false;
  bool short_of_threads_ = false;
  bool draining_ = false;
  /// Set from a failed write until everything is stored again. No job starts meanwhile.
  std::optional<Error> store_fault_;
  /// Likewise while the media root is gone.
  std::optional<Error> root_fault_;
  /// Last, so that these threads are joined before anything that they use is destroyed.
  std::list<std::future<void>> tasks_;
  std::jthread tender_;
};

}  // namespace tidepool::jobs
