#pragma once

#include <mutex>
#include <unordered_map>

#include <tidepool/pool/budget.h>

#include "service/jobs/job_store.h"

namespace tidepool::jobs {

/// The unfinished jobs in figures.
struct Census {
  std::size_t running = 0;
  std::size_t queued = 0;
  /// The queued ones, by what they wait for.
  std::map<Waiting::Reason, std::size_t> waiting;
  /// The sum of their floors.
  Demand queued_floors;
  std::optional<Time> oldest_queued;
  /// What the running jobs' workers were last seen to hold.
  Demand observed;
};

/// What clients see of jobs: the store, under the scheduler's latest news of the jobs that it still has. It
/// is apart from the scheduler so that no reader waits for a write or a dispatch.
///
/// Thread-safe. Its lock is taken last, and is never held while the store or the budget is called.
class Board {
 public:
  Board(JobStore& store, Budget budget) : store_(store), budget_(std::move(budget)) {}

  [[nodiscard]] Result<Record> get(const std::string& id) const;
  /// A job that changes state meanwhile, so that it no longer passes the filter, is left out.
  [[nodiscard]] Result<Page> list(const Query& query) const;
  /// As those of `JobStore`.
  [[nodiscard]] Result<std::vector<Event>> events(std::int64_t after, std::size_t limit) const {
    return store_.events(after, limit);
  }
  [[nodiscard]] Result<std::int64_t> last_event_id() const { return store_.last_event_id(); }
  [[nodiscard]] Census census() const;
  /// Why no job can be taken or started now, if that is so.
  [[nodiscard]] std::optional<Error> obstacle() const;

  /// These are the scheduler's. It posts a change after it has tried to store it, and takes a job down once
  /// its end is stored.
  void post(const Record& record);
  void post(const std::string& id, Hold hold);
  void take_down(const std::string& id);
  void post_obstacle(std::optional<Error> obstacle);

 private:
  struct Notice {
    Record record;
    Hold hold;
  };

  /// `budget` is filled when it is first needed.

  [[nodiscard]] std::optional<Record> find(const std::string& id,
                                           std::optional<BudgetSnapshot>& budget) const;

  JobStore& store_;
  const Budget budget_;

  mutable std::mutex mutex_;
  std::unordered_map<std::string, Notice> notices_;
  std::optional<Error> obstacle_;
};

}  // namespace tidepool::jobs
