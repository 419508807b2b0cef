#pragma once

#include <functional>
#include <memory>

#include "service/node/clock.h"
#include "service/node/probe_gate.h"
#include "service/queue/record.h"
#include "service/queue/role.h"

namespace tidepool::jobs {

/// Something that has happened to a cluster's node, for its log.
struct NodeNotice {
  std::string_view event;
  std::string message;
  /// Empty if the notice is not about a job.
  std::string job_id;
};

/// Several threads may call the callbacks at once. A callback must not call the node.
struct NodeOptions {
  std::size_t max_jobs = 1;
  /// A job fails when this many of its workers have died or hung.
  std::uint32_t max_crashes = 3;
  /// A job also fails when its node has died this often while it ran, since the job may be the cause.
  std::uint32_t max_interruptions = 10;
  /// New jobs are refused while this many are queued.
  std::size_t max_queued = 10'000;
  /// How long a finished job is kept; for ever if empty.
  std::optional<std::chrono::milliseconds> retention;
  /// How long running jobs may continue after `drain`.
  std::chrono::milliseconds drain_timeout = std::chrono::seconds{10};
  /// Called for each change of state that this node makes, after the attempt to store it.
  std::function<void(const Record&)> on_change = [](const Record& /*record*/) {};
  /// Called when the store, the media root or the machine begins to fail.
  std::function<void(const Error&)> on_fault = [](const Error& /*error*/) {};
  /// The budget's name as clients see it.
  std::string budget_name;
  ProbeCost probe_cost;
  /// How long to wait after a run has failed with `internal`, or a task could not be planned.
  std::chrono::milliseconds fault_pause = std::chrono::seconds{2};
  std::shared_ptr<const NodeClock> clock = std::make_shared<NodeClock>();

  /// The rest matters only on a shared database.
  std::string name = "local";
  /// See `HeartbeatMessage::instance`.
  std::string instance;
  cluster::NodeRole role = cluster::NodeRole::all;
  std::chrono::milliseconds lease = std::chrono::seconds{15};
  std::function<void(const NodeNotice&)> on_notice = [](const NodeNotice& /*notice*/) {};
  /// Called when any node has made a webhook call due.
  std::function<void()> on_delivery = [] {};
};

}  // namespace tidepool::jobs
