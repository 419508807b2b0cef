#pragma once

#include "service/node/clock.h"
#include "service/queue/job_queue.h"

namespace tidepool::jobs {

/// The few free tasks that a node considers, so that scheduling costs the same however long the queue is.
/// They are the front of the line and, behind that, the first task of each shape. A later task of the same
/// shape could not start before that one, and protecting that one from starvation protects it too.
///
/// For use by one thread.
class QueueWindow {
 public:
  using Filter = std::function<bool(const Task&)>;

  /// How many tasks the front has. `look_further` keeps up to twice as many more.
  static constexpr std::size_t width = 32;

  /// Both must outlive it.
  QueueWindow(JobQueue& queue, const NodeClock& clock) : queue_(queue), clock_(clock) {}

  /// Notes that the queue may have changed. Reading the shapes again is put off for a time that grows with
  /// their number, unless `urgent` is set, so that a stream of submissions does not repeat it for each one.
  void invalidate(bool urgent);
  /// Drops a task that is no longer free.
  void forget(const TaskId& id);

  /// Reads the front again, if it may have changed.
  [[nodiscard]] Result<> refresh();
  /// For when no task in the window can start. If the shapes are due to be read, it keeps the first ones that
  /// are `eligible`, and then the first for which `has_room` holds. Returns whether it read them.
  [[nodiscard]] Result<bool> look_further(const Filter& eligible, const Filter& has_room);
  /// Whether `look_further` has been put off.
  [[nodiscard]] bool is_behind() const { return shapes_are_stale_ && front_.size() == width; }

  /// Whether a task behind the front was dropped. The next task of its shape may come before the others
  /// there, so call `look_further` before starting any of them.
  [[nodiscard]] bool lacks_a_shape() const { return lacks_a_shape_; }

  [[nodiscard]] std::vector<const Task*> tasks() const;

 private:
  [[nodiscard]] bool is_in_front(const Task& task) const;

  JobQueue& queue_;
  const NodeClock& clock_;
  std::vector<Task> front_;
  std::vector<Task> further_;
  bool front_is_stale_ = true;
  bool shapes_are_stale_ = true;
  bool lacks_a_shape_ = false;
  NodeClock::Instant shapes_due_;
};

}  // namespace tidepool::jobs
