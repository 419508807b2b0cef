#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "service/queue/view.h"

namespace tidepool::http {

/// Counts what happens, for Prometheus. No label holds a user's text or a job's id. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  /// For each change of a job's state.
  void count_change(const jobs::Record& record);
  /// After each attempt to call a webhook.
  void count_attempt(const jobs::Webhook& webhook);
  /// Shows the route's failures as zero before the first. Here and below, `route` is the path's pattern.
  void add_route(std::string_view method, std::string_view route);
  void count_reply(std::string_view method, std::string_view route, unsigned status);

  /// The counts and these figures, in the text format.
  [[nodiscard]] std::string text(const BudgetSnapshot& budget, const jobs::Census& jobs) const;

 private:
  struct Counts;
  std::unique_ptr<Counts> counts_;
};

}  // namespace tidepool::http
