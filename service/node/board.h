#pragma once

#include <mutex>
#include <unordered_map>

#include "service/queue/view.h"

namespace tidepool::jobs {

/// The view of one scheduler's jobs. It is apart from the scheduler so that no reader waits for a write or a
/// dispatch.
///
/// Thread-safe. Its lock is taken last, and is never held while the store or the budget is called.
class Board final : public View {
 public:
  Board(JobStore& store, Budget budget) : View(store), store_(store), budget_(std::move(budget)) {}

  Result<Record> get(const std::string& id) const override;
  Result<Page> list(const Query& query) const override;
  [[nodiscard]] Census census() const override;
  [[nodiscard]] Demand observed(const std::string& id) const override;
  [[nodiscard]] std::optional<Error> obstacle() const override;
  /// A job that the scheduler has, as it was last posted.
  [[nodiscard]] std::optional<Record> posted(const std::string& id) const;
  /// The ids of those that run.
  [[nodiscard]] std::vector<std::string> running() const;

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
