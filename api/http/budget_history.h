#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "service/node/job_service.h"

namespace tidepool::http {

/// Recent samples of this machine's budget, in a fixed amount of memory. New samples push out the oldest. A
/// sample is stored only if it differs from the one before. Thread-safe.
class BudgetHistory {
 public:
  /// Returns the observed memory use of the named holder. Domains without an observation are empty.
  using Observer = std::function<Demand(const std::string& holder)>;

  /// Allocates all of `size` at once, so that the process does not grow as the history fills.
  explicit BudgetHistory(Bytes size = mib(1));

  /// Each sample is stored with a later time than the one before, even if the clock is set back.
  void add(jobs::Time time, const BudgetSnapshot& budget, const Observer& observe);

  /// The samples that are later than `after`, or all of them, as the JSON of `GET /v1/budget/history`.
  [[nodiscard]] std::string json(std::optional<jobs::Time> after, jobs::Time now) const;

 private:
  const std::size_t size_;

  mutable std::mutex mutex_;
  /// One line of JSON for each sample, oldest first.
  std::string lines_;
  /// The time and the content of the newest sample.
  jobs::Time last_time_;
  std::string last_domains_;
};

/// Samples the service's budget now, and then once a second until the thread is destroyed. Both arguments
/// must outlive the thread.
[[nodiscard]] std::jthread record_history(BudgetHistory& history, const jobs::JobService& service);

}  // namespace tidepool::http
