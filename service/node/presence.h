#pragma once

#include <thread>

#include "service/node/bell.h"
#include "service/node/leases.h"
#include "service/node/scheduler.h"
#include "service/node/watchdog.h"

namespace tidepool::cluster {

struct PresenceOptions {
  /// As in `Heartbeat`.
  std::string instance;
  std::chrono::milliseconds lease{};
  Role role = Role::all;
  std::size_t max_jobs = 1;
  jobs::ProbeCost probe_cost;
  /// Looks at the media root. While that has hung for a lease, the node lets its jobs go to others.
  std::function<void()> touch_files;
  /// When heartbeats begin to fail.
  std::function<void(const Error&)> on_fault;
  OnNotice on_notice = [](const Notice& /*notice*/) {};
  /// When the node may take jobs again, having been drained or cut off.
  std::function<void()> on_return;
};

/// The node's heartbeat, on a thread of its own. It renews the leases, passes on the jobs' progress, and
/// carries out what the store answers. Thread-safe. What it is given must outlive it.
class Presence {
 public:
  Presence(SharedStore& store, jobs::Scheduler& scheduler, Leases& leases, PresenceOptions options);
  /// Leaves the cluster.
  ~Presence();

  /// Call it once. Fails with `node_name_taken` or `store_failed`.
  [[nodiscard]] Result<> join();
  /// Beats now.
  void hurry() { bell_.ring(); }

  void set_engines(std::vector<Engine> engines);
  /// For a while, the room that it reports is what it is sure of: no memory that is lent, and the fullest
  /// GPU's.
  void be_cautious();
  [[nodiscard]] NodeReport report() const;

  /// Why the last heartbeat failed, if it did.
  [[nodiscard]] std::optional<Error> fault() const;
  [[nodiscard]] bool is_drained() const;
  /// Its leases were renewed a moment ago. Not so just after the process was paused.
  [[nodiscard]] bool is_in_touch() const;

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Heartbeat heartbeat() const;
  [[nodiscard]] Limits room(const BudgetSnapshot& budget, bool cautious) const;
  void take(const Result<Orders>& orders, Clock::time_point sent_at);
  void beat_until(const std::stop_token& stop);
  /// Apart from the heartbeat, since the scheduler may be waiting for the store.
  void obey_until(const std::stop_token& stop);

  SharedStore& store_;
  jobs::Scheduler& scheduler_;
  Leases& leases_;
  const PresenceOptions options_;
  /// Tells this process's assessments from those of an earlier one, which may have had other settings.
  const jobs::Time started_at_ = jobs::now();
  Bell bell_;
  Bell ordered_;
  Watchdog files_;

  /// Guards what follows, but for the threads. It is taken last.
  mutable std::mutex mutex_;
  std::vector<Engine> engines_{Engine::software};
  Clock::time_point cautious_until_;
  Clock::time_point renewed_at_;
  std::optional<Error> fault_;
  /// The latest.
  Orders orders_;
  std::jthread obeying_;
  std::jthread beating_;
};

/// Puts the news of a heartbeat into a running job's record.
void apply_news(jobs::Record& record, const std::string& news);

}  // namespace tidepool::cluster
