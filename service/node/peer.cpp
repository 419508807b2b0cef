#include "service/node/peer.h"

#include <algorithm>
#include <set>

#include "service/pipeline/backends/gpu_vendor.h"
#include "service/queue/errors.h"
#include "service/wire/conversions.h"

namespace tidepool::cluster {
namespace {

namespace json = wire::json;

json::object memory_json(Bytes limit, Bytes room) {
  return {{"limit_bytes", limit.count()}, {"available_bytes", room.count()}};
}

json::object report_json(const NodeReport& report) {
  return {{"role", wire::to_json(report.role)},
          {"version", report.version},
          {"engines", wire::to_json(report.engines)},
          {"host", memory_json(report.limits.host, report.room.host)},
          {"device", memory_json(report.limits.device, report.room.device)},
          {"max_jobs", report.max_jobs},
          {"jobs", wire::to_json(report.jobs)},
          {"problem", wire::text_or_null(report.problem)}};
}

void read_memory(const std::optional<wire::JsonNode>& node, Bytes& limit, Bytes& room) {
  if (node) {
    const wire::JsonMembers members{*node};
    members.optional("limit_bytes", limit);
    members.optional("available_bytes", room);
  }
}

std::string_view state_of(const Peer& peer) {
  if (!peer.alive) {
    return "lost";
  }
  if (peer.drained) {
    return peer.report.has_drained ? "drained" : "draining";
  }
  return peer.report.problem.empty() ? "ready" : "unavailable";
}

}  // namespace

// This is outside the unnamed namespace, so that `decode` finds it by argument-dependent lookup.
static void read(const wire::JsonNode& node, NodeReport& into) {
  const wire::JsonMembers members{node};
  members.required("role", into.role);
  members.optional("version", into.version);
  members.optional("assessor", into.assessment_key);
  std::vector<std::string> engines;
  members.optional("engines", engines);
  for (const std::string& name : engines) {
    // A newer node may have engines that this one has never heard of.
    if (const std::optional<Engine> engine = from_name<Engine>(name); engine && !into.has(*engine)) {
      into.engines.push_back(*engine);
    }
  }
  read_memory(members.find("host"), into.limits.host, into.room.host);
  read_memory(members.find("device"), into.limits.device, into.room.device);
  members.optional("max_jobs", into.max_jobs);
  members.optional("jobs", into.jobs);
  members.optional("problem", into.problem);
  members.optional("has_drained", into.has_drained);
}

bool needs_other_hardware(const Error& error) {
  return error.is(errc::engine_unavailable) || error.is(errc::device_unavailable);
}

bool NodeReport::has(Engine engine) const {
  return engine == Engine::automatic || std::ranges::count(engines, engine) > 0;
}

bool NodeReport::has_all(const std::vector<Engine>& others) const {
  return std::ranges::all_of(others, [&](Engine engine) { return has(engine); });
}

std::vector<Engine> engines_for(const std::vector<Device>& devices) {
  std::set<Engine> found;
  for (const Device& device : devices) {
    if (device.problem.empty()) {
      std::ranges::copy(pipeline::engines_on(device), std::inserter(found, found.end()));
    }
  }
  std::vector<Engine> engines{Engine::software};
  engines.insert(engines.end(), found.begin(), found.end());
  return engines;
}

std::string print_report(const NodeReport& report) {
  json::object form = report_json(report);
  form["assessor"] = report.assessment_key;
  form["has_drained"] = report.has_drained;
  return wire::print(form);
}

Peer Peer::of(const jobs::ClusterMember& member) {
  NodeReport report = wire::parse_as<NodeReport>(member.report)
                          .value_or(NodeReport{.problem = "this version cannot read its report"});
  if (!member.alive) {
    report.jobs.clear();
  }
  return {member.name, std::move(report), member.drained, member.alive, member.seen_at};
}

Limits largest_limits(const Peers& peers) {
  Limits largest;
  for (const Peer& peer : peers) {
    if (peer.takes_jobs()) {
      largest = {std::max(largest.host, peer.report.limits.host),
                 std::max(largest.device, peer.report.limits.device)};
    }
  }
  return largest;
}

Limits largest_substitute(const NodeReport& self, const Peers& peers) {
  Limits largest = self.limits;
  for (const Peer& peer : peers) {
    if (peer.takes_jobs() && peer.report.has_all(self.engines) && is_within(largest, peer.report.limits)) {
      largest = peer.report.limits;
    }
  }
  return largest;
}

std::optional<jobs::TaskNeed> need_on(const NodeReport& self, const Limits& largest,
                                      const std::optional<Domain>& gpu, const jobs::Task& task) {
  const auto own = task.assessments.find(self.assessment_key);
  if (!self.has(task.engine) || (own != task.assessments.end() && !own->second.refusal.empty())) {
    return std::nullopt;
  }
  if (own != task.assessments.end()) {
    return own->second.need;
  }
  // A node without a GPU would plan the task for its processors.
  const Limits floors{task.need.floors.host, gpu ? task.need.floors.device : Bytes{}};
  const bool in_doubt =
      !is_within(floors, self.limits) && (!is_within(floors, largest) || !task.assessments.empty());
  return in_doubt ? jobs::TaskNeed{} : jobs::TaskNeed{floors, floors.device > Bytes{} ? gpu : std::nullopt};
}

json::value to_json(const Peer& peer) {
  json::object form{{"name", peer.name}, {"state", state_of(peer)}};
  for (json::key_value_pair& member : report_json(peer.report)) {
    form[member.key()] = std::move(member.value());
  }
  form["seen_at"] = wire::to_json(peer.seen_at);
  return form;
}

}  // namespace tidepool::cluster
