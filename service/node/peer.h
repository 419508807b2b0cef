#pragma once

#include <tidepool/pipeline/devices.h>

#include "service/queue/role.h"
#include "service/queue/shared_store.h"
#include "service/wire/json.h"

namespace tidepool::cluster {

/// More memory than any job needs, and a figure that every store can hold.
inline constexpr Bytes unlimited{std::uint64_t{1} << 50U};

/// The domain of figures that hold for whichever GPU a job will get.
inline constexpr std::string_view any_gpu = "gpu";

[[nodiscard]] inline bool is_within(const Limits& need, const Limits& room) {
  return need.host <= room.host && need.device <= room.device;
}

[[nodiscard]] inline Limits floors_of(const jobs::Status& status) {
  return {status.memory.host.floor, status.memory.device.floor};
}

/// Whether planning failed for want of an engine or a GPU, which another machine may have.
[[nodiscard]] bool needs_other_hardware(const Error& error);

/// What a node says of itself with each heartbeat.
struct NodeReport {
  Role role = Role::all;
  std::string version;
  /// As in its offers.
  std::string assessor;
  std::vector<Engine> engines{Engine::software};
  /// The device's figures are zero without a GPU.
  Limits limits;
  /// What a further job's floors may be.
  Limits room;
  std::uint32_t max_jobs = 0;
  /// The ids of those that it runs.
  std::vector<std::string> jobs;
  /// Why it takes no job now, apart from being drained or full; empty if nothing stops it.
  std::string problem;
  /// It has heard that it is drained, and holds no job.
  bool has_drained = false;

  [[nodiscard]] bool has_gpu() const { return limits.device > Bytes{}; }
  [[nodiscard]] bool has(Engine engine) const;
  [[nodiscard]] bool has_all(const std::vector<Engine>& others) const;
  /// `limits` or `room`, for comparing with a job's floors. A node without a GPU would plan the job anew, so
  /// it sets no bound on what another node has planned for one.
  [[nodiscard]] Limits as_bound(Limits figures) const;
};

/// The engines that can use these GPUs, after `software`.
[[nodiscard]] std::vector<Engine> engines_for(const std::vector<Device>& devices);

[[nodiscard]] std::string print_report(const NodeReport& report);

/// A node, as the others see it.
struct Peer {
  std::string name;
  NodeReport report;
  bool drained = false;
  bool alive = false;
  jobs::Time seen_at;

  [[nodiscard]] static Peer of(const Member& member);

  /// Whether it runs jobs at all.
  [[nodiscard]] bool works() const { return alive && report.role != Role::api; }
  [[nodiscard]] bool takes_jobs() const { return works() && !drained && report.problem.empty(); }
};

using Peers = std::vector<Peer>;

/// The highest limits among those that take jobs.
[[nodiscard]] Limits largest_limits(const Peers& peers);

/// The limits of the largest node that takes jobs and could stand in for `self`, having all its engines and
/// no less memory. Those of `self` if there is none.
[[nodiscard]] Limits largest_stand_in(const NodeReport& self, const Peers& peers);

[[nodiscard]] wire::json::value to_json(const Peer& peer);

}  // namespace tidepool::cluster
