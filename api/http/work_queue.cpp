#include "api/http/work_queue.h"

#include <algorithm>

namespace tidepool::http {

WorkQueue::WorkQueue(std::size_t threads) : free_threads_(threads) {
  threads_.reserve(threads);
  while (threads_.size() < threads) {
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }
}

WorkQueue::TaskId WorkQueue::add(std::function<void()> task) {
  std::unique_lock lock{mutex_};
  const TaskId id = next_id_++;
  tasks_.emplace(id, std::move(task));
  lock.unlock();
  added_.notify_one();
  return id;
}

bool WorkQueue::withdraw(TaskId id) {
  std::unique_lock lock{mutex_};
  const auto task = tasks_.extract(id);
  lock.unlock();
  return !task.empty();
}

std::size_t WorkQueue::backlog() const {
  const std::scoped_lock lock{mutex_};
  return tasks_.size() - std::min(tasks_.size(), free_threads_);
}

void WorkQueue::serve(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (added_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
    auto task = tasks_.extract(tasks_.begin());
    --free_threads_;
    lock.unlock();
    task.mapped()();
    task = {};
    lock.lock();
    ++free_threads_;
  }
}

}  // namespace tidepool::http
