#include "service/node/outlook.h"

#include <algorithm>

#include <fmt/format.h>

namespace tidepool::cluster {
namespace {

using Reason = jobs::Waiting::Reason;

constexpr std::size_t most_named = 4;

/// One node and the job, from the farthest from starting to the nearest.
struct Prospect {
  enum class Stage { unable, withdrawn, no_slot, no_memory, free };

  Stage stage = Stage::free;
  /// Goes on from the node's name.
  std::string words;
  std::optional<Shortfall> shortfall;
};

std::optional<Shortfall> lack(const Limits& need, const Limits& there) {
  if (need.host > there.host) {
    return Shortfall{Domain::host().name(), need.host, there.host};
  }
  if (need.device > there.device) {
    return Shortfall{std::string{any_gpu}, need.device, there.device};
  }
  return std::nullopt;
}

Prospect short_of(Prospect::Stage stage, const Shortfall& shortfall, std::string_view what) {
  return {stage,
          fmt::format("has {} of {} memory {}, and the job needs {}", to_string(shortfall.available),
                      shortfall.domain, what, to_string(shortfall.needed)),
          shortfall};
}

Prospect prospect(Engine engine, Limits need, const Assessments& assessments, const Peer& peer) {
  using Stage = Prospect::Stage;
  const NodeReport& report = peer.report;
  if (!report.has(engine)) {
    return {Stage::unable, fmt::format("has no {} engine", name_of(engine))};
  }
  if (const auto own = assessments.find(report.assessor); own != assessments.end()) {
    if (!own->second.refusal.empty()) {
      return {Stage::unable, "refused it: " + own->second.refusal};
    }
    need = own->second.need;
  }
  if (const auto never = lack(need, report.as_bound(report.limits))) {
    return short_of(Stage::unable, *never, "in its budget");
  }
  if (!peer.takes_jobs()) {
    return {Stage::withdrawn, peer.drained ? "is drained" : "is unavailable: " + report.problem};
  }
  if (report.jobs.size() >= report.max_jobs) {
    return {Stage::no_slot, "is running as many jobs as it may"};
  }
  if (const auto now = lack(need, report.as_bound(report.room))) {
    return short_of(Stage::no_memory, *now, "available");
  }
  return {Stage::free, "has room for it, and takes jobs by priority and age"};
}

}  // namespace

jobs::Waiting outlook(Engine engine, const Limits& floors, const Assessments& assessments,
                      const Peers& peers) {
  using Stage = Prospect::Stage;
  std::vector<Prospect> prospects;
  for (const Peer& peer : peers) {
    if (peer.works()) {
      prospects.push_back(prospect(engine, floors, assessments, peer));
      prospects.back().words.insert(0, fmt::format("node {} ", peer.name));
    }
  }
  if (prospects.empty()) {
    return {Reason::no_node, "no node can run the job: none that runs jobs is alive"};
  }
  const auto nearness = [](const Prospect& one) {
    return std::pair{one.stage, one.shortfall ? one.shortfall->available : Bytes{}};
  };
  std::ranges::sort(prospects, std::greater{}, nearness);
  const Prospect& best = prospects.front();
  std::string nearest = best.words;
  for (std::size_t i = 1; i < std::min(prospects.size(), most_named); ++i) {
    nearest += "; " + prospects[i].words;
  }
  if (prospects.size() > most_named) {
    nearest += fmt::format("; and {} more come no nearer", prospects.size() - most_named);
  }
  switch (best.stage) {
    case Stage::unable:
    case Stage::withdrawn:
      return {Reason::no_node, "no node can run the job: " + nearest, best.shortfall};
    case Stage::no_slot:
      return {Reason::job_slot, "every node that can run the job is running as many as it may"};
    case Stage::no_memory:
      return {Reason::memory, "no node has room for the job now: " + nearest, best.shortfall};
    case Stage::free:
      break;
  }
  return {Reason::earlier_jobs, best.words};
}

}  // namespace tidepool::cluster
