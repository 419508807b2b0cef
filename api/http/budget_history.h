#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "service/queue/desk.h"

namespace tidepool::http {

/// The recent past of this machine's budget, in a fixed amount of memory: the oldest samples make way for new
/// ones. A sample stands until the next, so a budget in which nothing changes takes no more. Thread-safe.
class BudgetHistory {
 public:
  /// What the holder of that name is seen to use. It is empty in a domain where nothing is seen.
  using Observer = std::function<Demand(const std::string& holder)>;

  /// All of `size` is taken at once, so that the process does not grow as it fills.
  explicit BudgetHistory(Bytes size = mib(1));

  /// Samples are in order of time, each later than the last, even if the clock is set back.
  void add(jobs::Time time, const BudgetSnapshot& budget, const Observer& observe);

  /// The samples that are later than `after`, or all of them, as the JSON of `GET /v1/budget/history`.
  [[nodiscard]] std::string json(std::optional<jobs::Time> after, jobs::Time now) const;

 private:
  const std::size_t size_;

  mutable std::mutex mutex_;
  /// A line of JSON for each sample, the oldest first.
  std::string lines_;
  /// Of the newest sample.
  jobs::Time last_time_;
  std::string last_domains_;
};

/// Adds a sample of the desk's budget now, and one each second until the thread is destroyed. Both must
/// outlive it.
[[nodiscard]] std::jthread record_history(BudgetHistory& history, const jobs::JobService& desk);

}  // namespace tidepool::http
