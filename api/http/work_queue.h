#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace tidepool::http {

/// Threads that run tasks in order of arrival. A task can be taken back until it begins. Thread-safe.
class WorkQueue {
 public:
  using Ticket = std::uint64_t;

  explicit WorkQueue(std::size_t threads);

  /// `task` must not throw.
  Ticket add(std::function<void()> task);
  /// Destroys the task, unless it has begun. Says whether it did.
  bool withdraw(Ticket ticket);
  /// The tasks for which no thread is free.
  [[nodiscard]] std::size_t backlog() const;

 private:
  void serve(const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::condition_variable_any added_;
  std::map<Ticket, std::function<void()>> tasks_;
  Ticket next_ticket_ = 0;
  std::size_t free_threads_;
  /// Last, so that they end before the rest goes.
  std::vector<std::jthread> threads_;
};

}  // namespace tidepool::http
