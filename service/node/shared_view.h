#pragma once

#include "service/node/presence.h"

namespace tidepool::cluster {

/// The view of all nodes' jobs. Progress is as old as the last heartbeat of the node that runs the job.
class SharedView final : public jobs::View {
 public:
  /// All of these must outlive it. A `worker` counts only its own jobs in the census.
  SharedView(SharedStore& store, Roster& roster, const jobs::Board& own, const Presence& presence, Role role)
      : View(store), store_(store), roster_(roster), own_(own), presence_(presence), role_(role) {}

  Result<jobs::Record> get(const std::string& id) const override;
  Result<jobs::Page> list(const jobs::Query& query) const override;
  /// While the store is away the queue's figures stay as they were, so that no autoscaler takes it for empty.
  [[nodiscard]] jobs::Census census() const override;
  [[nodiscard]] Demand observed(const std::string& id) const override { return own_.observed(id); }
  [[nodiscard]] std::optional<Error> obstacle() const override;

 private:
  using Standings = std::map<std::string, Standing>;

  [[nodiscard]] static jobs::Record brought_up_to_date(jobs::Record record, const Standings& standings,
                                                       const Peers& peers);

  SharedStore& store_;
  Roster& roster_;
  const jobs::Board& own_;
  const Presence& presence_;
  const Role role_;

  mutable std::mutex mutex_;
  mutable std::vector<Backlog> last_backlog_;
};

}  // namespace tidepool::cluster
