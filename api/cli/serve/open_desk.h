#pragma once

#include "api/cli/settings/settings.h"
#include "service/node/roster.h"
#include "service/node/scheduler.h"

/// What differs between a service with a store of its own and a node of a cluster.
namespace tidepool::cli {

struct OpenStore {
  std::unique_ptr<jobs::JobStore> jobs;
  /// The same store, if nodes share it.
  cluster::SharedStore* shared = nullptr;
};

[[nodiscard]] Result<OpenStore> open_store(const Settings& settings);

struct OpenDesk {
  std::unique_ptr<jobs::JobService> desk;
  /// The desk's, if it is a node's.
  cluster::Roster* roster = nullptr;
};

/// `on_delivery` is called when another node may have left a webhook to call.
[[nodiscard]] Result<OpenDesk> open_desk(const Settings& settings, const OpenStore& store,
                                         jobs::Workers& workers, const jobs::MediaRoot& root,
                                         const Budget& budget, jobs::SchedulerOptions options,
                                         std::function<void()> on_delivery, Log& log);

}  // namespace tidepool::cli
