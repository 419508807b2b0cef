#include "service/node/queue_window.h"

#include <algorithm>

namespace tidepool::jobs {

void QueueWindow::invalidate(bool urgent) {
  front_is_stale_ = shapes_are_stale_ = true;
  shapes_due_ = urgent ? NodeClock::Instant{} : shapes_due_;
}

void QueueWindow::forget(const TaskId& id) {
  lacks_a_shape_ |= std::erase_if(further_, [&](const Task& task) { return task.id() == id; }) > 0;
  invalidate(true);
}

Result<> QueueWindow::refresh() {
  if (!front_is_stale_) {
    return {};
  }
  return queue_.front(width).map([&](std::vector<Task> front) {
    front_ = std::move(front);
    front_is_stale_ = false;
    std::erase_if(further_, [&](const Task& task) { return front_.size() < width || is_in_front(task); });
  });
}

Result<bool> QueueWindow::look_further(const Filter& eligible, const Filter& has_room) {
  if (!is_behind() || clock_.now() < shapes_due_) {
    return false;
  }
  return queue_.first_of_each_shape().map([&](std::vector<Task> firsts) {
    // A shape takes about 10 microseconds to read, so this keeps the cost near 1% of a processor.
    shapes_due_ = clock_.now() + std::chrono::milliseconds{firsts.size()};
    shapes_are_stale_ = lacks_a_shape_ = false;
    further_.clear();
    for (auto task = firsts.begin(); task != firsts.end() && further_.size() < 2 * width; ++task) {
      if ((further_.size() < width ? eligible : has_room)(*task) && !is_in_front(*task)) {
        further_.push_back(std::move(*task));
      }
    }
    return true;
  });
}

std::vector<const Task*> QueueWindow::tasks() const {
  std::vector<const Task*> all;
  for (const auto* part : {&front_, &further_}) {
    std::ranges::transform(*part, std::back_inserter(all), [](const Task& task) { return &task; });
  }
  return all;
}

bool QueueWindow::is_in_front(const Task& task) const {
  return std::ranges::find(front_, task.id(), &Task::id) != front_.end();
}

}  // namespace tidepool::jobs
