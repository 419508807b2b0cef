#pragma once

#include <mutex>

#include "service/node/clock.h"
#include "service/node/peer.h"
#include "service/queue/job_queue.h"

namespace tidepool::cluster {

/// Lists the nodes of a cluster, and caches the list. Thread-safe; its lock is never held while the database
/// is called.
class Roster {
 public:
  /// Both must outlive it.
  Roster(jobs::JobQueue& queue, const jobs::NodeClock& clock) : queue_(queue), clock_(clock) {}

  /// Reads the list from the database.
  [[nodiscard]] Result<Peers> read();
  /// Returns the cached list if it is younger than `age`, or if reading fails.
  [[nodiscard]] Peers recent(std::chrono::milliseconds age);
  /// Returns the cached list, without blocking.
  [[nodiscard]] Peers last() const;

  /// A drained node finishes its jobs and takes no more. Fails with `node_not_found`.
  [[nodiscard]] Result<Peer> set_drained(const std::string& name, bool drained);

 private:
  jobs::JobQueue& queue_;
  const jobs::NodeClock& clock_;
  mutable std::mutex mutex_;
  Peers peers_;
  std::optional<jobs::NodeClock::Instant> read_at_;
};

}  // namespace tidepool::cluster
