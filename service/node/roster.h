#pragma once

#include <mutex>

#include "service/node/peer.h"

namespace tidepool::cluster {

/// The nodes of a cluster. Thread-safe; its lock is never held while the store is called.
class Roster {
 public:
  explicit Roster(SharedStore& store) : store_(store) {}

  /// Asks the store.
  [[nodiscard]] Result<Peers> read();
  /// Asks it only if the last answer is older than `age`, and gives that answer if it fails.
  [[nodiscard]] Peers recent(std::chrono::milliseconds age);
  /// It does not block.
  [[nodiscard]] Peers last() const;

  /// A drained node finishes its jobs and takes no more. Fails with `node_not_found`.
  [[nodiscard]] Result<Peer> set_drained(const std::string& name, bool drained);

 private:
  using Clock = std::chrono::steady_clock;

  SharedStore& store_;
  mutable std::mutex mutex_;
  Peers peers_;
  std::optional<Clock::time_point> read_at_;
};

}  // namespace tidepool::cluster
