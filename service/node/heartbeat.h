#pragma once

#include "service/node/scheduler.h"

namespace tidepool::jobs {

/// Keeps a node in its cluster. Its own thread renews the scheduler's leases, publishes the tasks' progress
/// and passes the database's replies to the scheduler. Thread-safe.
class Heartbeat {
 public:
  /// The context and the scheduler must outlive it. `touch_files` should access the media root. While that
  /// call has hung for a lease's time, no lease is renewed, so that other nodes take the tasks over.
  Heartbeat(const NodeContext& context, Scheduler& scheduler, std::function<void()> touch_files);
  /// Leaves the cluster, and waits for a call of `touch_files`.
  ~Heartbeat();

  /// Call it once. Fails with `node_name_taken` or `store_failed`.
  [[nodiscard]] Result<> join();
  /// Sends the next heartbeat at once.
  void hurry();

 private:
  [[nodiscard]] Result<> beat(bool joining);
  void beat_until(const std::stop_token& stop);
  void watch_files(const std::function<void()>& touch_files, const std::stop_token& stop);

  const NodeContext& context_;
  Scheduler& scheduler_;
  /// When the present call of `touch_files` begins to count as hung.
  std::atomic<NodeClock::Instant> files_due_ = NodeClock::Instant::max();
  std::jthread file_watchdog_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool hurried_ = false;
  std::jthread thread_;
};

}  // namespace tidepool::jobs
