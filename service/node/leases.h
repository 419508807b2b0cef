#pragma once

#include <mutex>
#include <stop_token>

#include "service/node/roster.h"
#include "service/node/sharing.h"
#include "service/queue/notice.h"

namespace tidepool::cluster {

/// The jobs that this node holds. Every write of one goes through here, and so carries its lease.
/// Thread-safe; its lock is never held while the store is called.
class Leases final : public jobs::Sharing {
 public:
  Leases(SharedStore& store, const Roster& roster, std::string node, OnNotice on_notice)
      : store_(store), roster_(roster), node_(std::move(node)), on_notice_(std::move(on_notice)) {}

  [[nodiscard]] const std::string& node() const override { return node_; }
  Result<> write(jobs::Record& record) override { return write(record, {}); }
  [[nodiscard]] Limits largest_limits() const override { return cluster::largest_limits(roster_.last()); }

  /// With what this node has found out about a job that it gives back.
  [[nodiscard]] Result<> write(jobs::Record& record, const Assessments& assessments);

  /// False, and nothing changes, while it has an earlier lease on the job: that run has yet to stop.
  [[nodiscard]] bool add(const Lease& lease);
  /// It is not renewed any more, and so runs out.
  void forget(const Lease& lease);
  [[nodiscard]] std::vector<Lease> all() const;

  /// Takes note that the store has ended a lease, as after a cancel. False if it is not among `all`.
  [[nodiscard]] bool mark_lost(const Lease& lease);
  /// Asks for a stop once the lease is marked as lost.
  [[nodiscard]] std::stop_token when_lost(const Lease& lease) const;

 private:
  struct Held {
    Lease lease;
    std::stop_source lost;
  };

  [[nodiscard]] std::optional<Held> find(const std::string& job_id) const;

  SharedStore& store_;
  const Roster& roster_;
  const std::string node_;
  const OnNotice on_notice_;

  mutable std::mutex mutex_;
  std::vector<Held> held_;
};

}  // namespace tidepool::cluster
