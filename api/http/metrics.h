#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "service/node/view.h"

namespace tidepool::http {

/// The service's Prometheus metrics. No label holds a user's text or a job's id. Thread-safe.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  /// Call it for each change of a job's state.
  void count_change(const jobs::Record& record);
  /// Call it after each attempt to deliver a webhook.
  void count_attempt(const jobs::Webhook& webhook);
  /// Starts the route's failure counters at zero. Here and below, `route` is the path's pattern.
  void add_route(std::string_view method, std::string_view route);
  void count_reply(std::string_view method, std::string_view route, unsigned status);

  /// The counters, and gauges made from the arguments, in Prometheus's text format.
  [[nodiscard]] std::string text(const BudgetSnapshot& budget, const jobs::QueueSummary& jobs) const;

 private:
  struct Collectors;
  std::unique_ptr<Collectors> collectors_;
};

}  // namespace tidepool::http
