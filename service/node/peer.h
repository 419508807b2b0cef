#pragma once

#include <tidepool/pipeline/devices.h>

#include "service/queue/membership.h"
#include "service/queue/role.h"
#include "service/wire/json.h"

namespace tidepool::cluster {

/// More memory than any job needs, and a figure that every store can hold.
inline constexpr Bytes unlimited{std::uint64_t{1} << 50U};

/// Stands for whichever GPU a task will get.
[[nodiscard]] inline Domain any_gpu() { return Domain::gpu("gpu", false); }

[[nodiscard]] inline bool is_within(const Limits& need, const Limits& room) {
  return need.host <= room.host && need.device <= room.device;
}

/// Whether planning failed because an engine or a GPU is missing, which another machine may have.
[[nodiscard]] bool needs_other_hardware(const Error& error);

/// What a node reports about itself in each heartbeat.
struct NodeReport {
  NodeRole role = NodeRole::all;
  std::string version;
  /// The key of the node's assessments of tasks. It changes with anything that they depend on.
  std::string assessment_key;
  std::vector<Engine> engines{Engine::software};
  /// The device's figures are zero without a GPU.
  Limits limits;
  /// The largest floors with which one more task could start.
  Limits room;
  std::uint32_t max_jobs = 0;
  /// The ids of the jobs that it runs.
  std::vector<std::string> jobs;
  /// Why the node takes no jobs now, other than being drained or full; empty if nothing stops it.
  std::string problem;
  /// The node knows that it is drained, and holds no task.
  bool has_drained = false;

  [[nodiscard]] bool has_gpu() const { return limits.device > Bytes{}; }
  [[nodiscard]] bool has(Engine engine) const;
  [[nodiscard]] bool has_all(const std::vector<Engine>& others) const;
};

/// `software`, followed by the engines that can use these GPUs.
[[nodiscard]] std::vector<Engine> engines_for(const std::vector<Device>& devices);

[[nodiscard]] std::string print_report(const NodeReport& report);

/// A node, as the others see it.
struct Peer {
  std::string name;
  NodeReport report;
  bool drained = false;
  bool alive = false;
  jobs::Time seen_at;

  [[nodiscard]] static Peer of(const jobs::ClusterMember& member);

  /// Whether it runs jobs at all.
  [[nodiscard]] bool works() const { return alive && report.role != NodeRole::api; }
  [[nodiscard]] bool takes_jobs() const { return works() && !drained && report.problem.empty(); }
};

using Peers = std::vector<Peer>;

/// The highest limits among the nodes that take jobs.
[[nodiscard]] Limits largest_limits(const Peers& peers);

/// The limits of the largest node that takes jobs and has all the engines of `self` and at least its memory.
/// If there is none, those of `self`.
[[nodiscard]] Limits largest_substitute(const NodeReport& self, const Peers& peers);

/// What a node expects a free task to need there, or nothing if the node cannot run it. `largest` is from
/// `largest_substitute`, and `gpu` is the GPU that the node would choose.
///
/// The node's own assessment counts first, and then the task's floors, which another machine may have
/// planned. If those are above the node's limits, and either no larger node can hold them or some node has
/// found the task to differ, the need is zero, so that this node claims the task and plans it for itself.
[[nodiscard]] std::optional<jobs::TaskNeed> need_on(const NodeReport& self, const Limits& largest,
                                                    const std::optional<Domain>& gpu, const jobs::Task& task);

[[nodiscard]] wire::json::value to_json(const Peer& peer);

}  // namespace tidepool::cluster
