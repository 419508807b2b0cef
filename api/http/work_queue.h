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

/// A thread pool that runs tasks in order of arrival. A task can be withdrawn until it starts. Thread-safe.
class WorkQueue {
 public:
  using TaskId = std::uint64_t;

  explicit WorkQueue(std::size_t threads);

  /// `task` must not throw.
  TaskId add(std::function<void()> task);
  /// Destroys the task if it has not started, and returns whether it did so.
  bool withdraw(TaskId id);
  /// The number of tasks that are waiting because no thread is free.
  [[nodiscard]] std::size_t backlog() const;

 private:
  void serve(const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::condition_variable_any added_;
  std::map<TaskId, std::function<void()>> tasks_;
  TaskId next_id_ = 0;
  std::size_t free_threads_;
  /// Declared last, so that the threads are joined before the other members are destroyed.
  std::vector<std::jthread> threads_;
};

}  // namespace tidepool::http
