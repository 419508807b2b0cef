#pragma once

#include "service/queue/task.h"

/// What the nodes of a cluster tell each other through the database.
namespace tidepool::jobs {

struct LeaseRenewal {
  Lease lease;
  /// The task's status as JSON. An empty string leaves the stored one in place.
  std::string progress;
};

/// Says that a node is alive, and renews its leases.
struct HeartbeatMessage {
  std::string node;
  /// Distinguishes two nodes with the same name. It stays the same when a node restarts.
  std::string instance;
  /// Stored unchanged for other nodes to read.
  std::string report;
  std::vector<LeaseRenewal> renewals;
  /// How long the node and its leases count as alive, by the database's clock.
  std::chrono::milliseconds duration{};
  /// Set in a process's first heartbeat, which expires the leases of the node's previous process.
  bool joining = false;
};

struct HeartbeatReply {
  bool drain = false;
  /// The leases in the message that the node no longer holds.
  std::vector<Lease> lost;
  /// The ids of the node's jobs that a client has cancelled.
  std::vector<std::string> cancelled;
};

/// A node as the database last heard of it.
struct ClusterMember {
  std::string name;
  std::string report;
  bool drained = false;
  /// Its last heartbeat has not expired.
  bool alive = false;
  Time seen_at;
};

/// A hint from another node that something has changed. Signals may be late or lost.
enum class QueueSignal {
  /// A task has become free to claim.
  work,
  /// Some node's next heartbeat will get a new reply.
  heartbeat,
  /// A webhook call is due.
  delivery,
};

}  // namespace tidepool::jobs
