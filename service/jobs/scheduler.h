#pragma once

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "service/jobs/job_store.h"
#include "service/jobs/media_root.h"
#include "service/jobs/workers.h"

namespace tidepool::jobs {

struct SchedulerOptions {
  std::size_t max_jobs = 1;
  /// A job fails when this many of its runs have died with their process.
  std::uint32_t max_crashes = 3;
  /// Told of each change of state, and of each failure to store one. They are called in order, with the
  /// scheduler's lock held, so they must not call it.
  std::function<void(const Record&)> on_change;
  std::function<void(const Error&)> on_fault;
};

/// Takes jobs in, and runs them in order of arrival as memory and job slots allow. A job's planned memory is
/// reserved whole before it starts. A job overtakes only those that wait for a GPU which it does not use.
///
/// Every call is thread-safe and may block on the store; `submit`, `plan` and `devices` also wait for a
/// worker. The store and the workers must outlive the scheduler.
class Scheduler {
 public:
  /// Resumes the store's unfinished jobs.
  [[nodiscard]] static Result<std::unique_ptr<Scheduler>> start(JobStore& store, Workers& workers,
                                                                MediaRoot root, Budget budget,
                                                                SchedulerOptions options);
  /// Closes, and waits for the running jobs to stop.
  ~Scheduler();

  /// A job that is returned is in the store. One that can never fit the budget is refused.
  [[nodiscard]] Result<Record> submit(const Job& job);
  /// The plan as JSON.
  [[nodiscard]] Result<std::string> plan(const Job& job);
  /// The GPUs. A worker is asked until it has answered once.
  [[nodiscard]] Result<std::vector<Device>> devices();

  [[nodiscard]] Result<Record> get(const std::string& id);
  [[nodiscard]] Result<Page> list(const Query& query);
  [[nodiscard]] BudgetSnapshot budget() const { return budget_.snapshot(); }

  /// Waits a few seconds for a running job to stop, and returns it still running if it has not. Fails with
  /// `job_finished` when the job succeeded or failed first.
  [[nodiscard]] Result<Record> cancel(const std::string& id);

  /// Refuses further jobs and tells the running ones to stop. They are stored as queued, for the next start.
  void close();

 private:
  /// A job that is unfinished, or whose end is not stored yet.
  struct Entry {
    Record record;
    std::vector<std::filesystem::path> outputs;
    std::stop_source stop;
    bool cancel_requested = false;
    bool stored = true;
    /// What a queued job waits for, unless that is only the jobs ahead of it.
    std::optional<Waiting> blocked;
  };
  using Entries = std::list<Entry>;

  Scheduler(JobStore& store, Workers& workers, MediaRoot root, Budget budget, SchedulerOptions options);

  [[nodiscard]] Result<> check(const Job& job) const;
  [[nodiscard]] Error explain(Error error) const;
  void run(Entries::iterator entry, std::optional<Reservation> reservation);
  void tend();

  [[nodiscard]] Result<> check_conflicts_locked(const std::vector<std::filesystem::path>& outputs) const;
  [[nodiscard]] Entries::iterator find_locked(const std::string& id);
  [[nodiscard]] Record describe_locked(Entries::const_iterator entry) const;
  void dispatch_locked();
  void settle_locked(Entry& entry, const Result<>& outcome);
  void count_crash_locked(Record& record, const Error& crash) const;
  /// Announces and stores a change of state. It erases a finished entry.
  void commit_locked(Entries::iterator entry);
  void store_locked(Entries::iterator entry);

  JobStore& store_;
  Workers& workers_;
  const MediaRoot root_;
  Budget budget_;
  const SchedulerOptions options_;
  std::stop_source closing_;

  /// Held while a worker lists the devices, so that callers share one.
  std::mutex devices_mutex_;
  std::optional<std::vector<Device>> devices_;

  /// Guards what follows. It is taken before the locks of the store and the budget.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// In order of arrival.
  Entries entries_;
  std::size_t running_ = 0;
  /// Last, so that these threads are joined before anything that they use is destroyed.
  std::list<std::future<void>> runs_;
  std::jthread tender_;
};

}  // namespace tidepool::jobs
