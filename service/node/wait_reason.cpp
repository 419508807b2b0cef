#include "service/node/wait_reason.h"

#include <algorithm>

#include <fmt/format.h>
#include <unistd.h>

#include "service/queue/errors.h"

namespace tidepool::jobs {
namespace {

using Reason = Waiting::Reason;

std::string exact_bytes(Bytes bytes) { return fmt::format("{} bytes ({})", bytes.count(), to_string(bytes)); }

/// Adds the names of those for whom free memory is being kept.
void add_those_ahead(std::string& message, const std::string& job_id, const WaitCause& cause,
                     const BudgetSnapshot& budget) {
  constexpr std::size_t max_named = 3;
  const Domain domain = domain_of(cause.decision.shortfall);
  std::vector<std::string> sentences;
  // If the job is in the budget's line, the snapshot does not tell which waiters are ahead of it.
  const bool in_line =
      std::ranges::any_of(budget.waiters, [&](const auto& one) { return one.name == holder_name(job_id); });
  for (const auto& waiter : budget.waiters) {
    // The service orders its own jobs, regardless of which has waited longer.
    const bool here = waiter.process == ::getpid();
    if (!in_line && waiter.floor[domain] > Bytes{} && !(here && waiter.name.starts_with(holder_name("")))) {
      sentences.push_back(fmt::format("{}{} has waited longer, for {}", waiter.name,
                                      here ? "" : fmt::format(" of process {}", waiter.process),
                                      to_string(waiter.floor[domain])));
    }
  }
  for (const AdmissionCandidate& task : cause.ahead) {
    if (task.floor[domain] > Bytes{}) {
      sentences.push_back(fmt::format("{} is ahead of it, and waits for {}", holder_name(task.job_id),
                                      to_string(task.floor[domain])));
    }
  }
  for (std::size_t i = 0; i < std::min(sentences.size(), max_named); ++i) {
    add_sentence(message, sentences[i]);
  }
  if (sentences.size() > max_named) {
    add_sentence(message, fmt::format("It waits behind {} more", sentences.size() - max_named));
  }
}

/// How near one node is to starting a task.
struct NodeProspect {
  /// From the farthest to the nearest.
  enum Nearness { unable, withdrawn, no_slot, no_memory, has_room } nearness;
  /// The rest of a sentence that begins with the node's name.
  std::string words;
  std::optional<Shortfall> shortfall;
};

NodeProspect prospect_on(const cluster::Peer& peer, const Task& task) {
  const cluster::NodeReport& report = peer.report;
  if (!report.has(task.engine)) {
    return {NodeProspect::unable, fmt::format("has no {} engine", name_of(task.engine))};
  }
  const auto own = task.assessments.find(report.assessment_key);
  if (own != task.assessments.end() && !own->second.refusal.empty()) {
    return {NodeProspect::unable, "refused it: " + own->second.refusal};
  }
  const Limits floors = own == task.assessments.end() ? task.need.floors : own->second.need.floors;
  const auto on_node = [&](const Limits& figures) {
    return TaskNeed{figures, report.has_gpu() ? std::optional{cluster::any_gpu()} : std::nullopt}.demand();
  };
  const Capacity capacity{report.limits, on_node(report.limits) - on_node(report.room),
                          report.jobs.size() < report.max_jobs ? 1U : 0U};
  const AdmissionDecision decision = Admission{{}, capacity}.judge({on_node(floors)});
  const auto short_of_memory = [&](NodeProspect::Nearness nearness, std::string_view where) {
    const Shortfall& shortfall = decision.shortfall;
    return NodeProspect{
        nearness,
        fmt::format("has {} of {} memory {}, and the job needs {}", to_string(shortfall.available),
                    shortfall.domain, where, to_string(shortfall.needed)),
        shortfall};
  };
  if (decision.wait == Reason::budget_too_small) {
    return short_of_memory(NodeProspect::unable, "in its budget");
  }
  if (!peer.takes_jobs()) {
    return {NodeProspect::withdrawn, peer.drained ? "is drained" : "is unavailable: " + report.problem};
  }
  if (decision.wait == Reason::job_slot) {
    return {NodeProspect::no_slot, "is running as many jobs as it may"};
  }
  return decision.wait
             ? short_of_memory(NodeProspect::no_memory, "available")
             : NodeProspect{NodeProspect::has_room, "has room for it, and takes jobs by priority and age"};
}

}  // namespace

Waiting explain_wait(const std::string& job_id, const WaitCause& cause, const BudgetSnapshot& budget) {
  const Reason reason = cause.reason();
  if (reason == Reason::job_slot) {
    return {reason, "the service is running as many jobs as it may; see the setting max_jobs"};
  }
  if (!cause.decision.wait) {
    return {reason, "the service has room for the job, and starts jobs by priority and age"};
  }
  const Shortfall& shortfall = cause.decision.shortfall;
  const std::string available = exact_bytes(shortfall.available);
  std::string message =
      fmt::format("the job needs {} of {} memory", exact_bytes(shortfall.needed), shortfall.domain);
  if (reason == Reason::memory) {
    message = !cause.refusal.empty() ? cause.refusal
                                     : fmt::format("{}, and {} are available to it in {}", message, available,
                                                   describe(budget, domain_of(shortfall)));
    add_those_ahead(message, job_id, cause, budget);
  } else if (reason == Reason::earlier_jobs) {
    message += fmt::format(", and may have {} while memory is kept for job {}, which is ahead of it",
                           available, cause.decision.kept_for);
  } else {
    const int setter = limit_setter(budget, domain_of(shortfall));
    message += fmt::format(
        ", but the limit is now {}{}, or cancel the job", available,
        setter == 0 ? "; raise the budget"
                    : fmt::format(", set by process {}; wait for that to raise it or leave", setter));
  }
  return {reason, std::move(message), shortfall};
}

Waiting explain_wait(const Task& task, const cluster::Peers& peers) {
  constexpr std::size_t max_named = 4;
  if (!task.lease.node.empty()) {
    return {Reason::job_slot,
            fmt::format("node {} has claimed the job, and is planning it", task.lease.node)};
  }
  std::vector<NodeProspect> prospects;
  for (const cluster::Peer& peer : peers) {
    if (peer.works()) {
      prospects.push_back(prospect_on(peer, task));
      prospects.back().words.insert(0, fmt::format("node {} ", peer.name));
    }
  }
  if (prospects.empty()) {
    return {Reason::no_node, "no node can run the job: none that runs jobs is alive"};
  }
  std::ranges::sort(prospects, std::greater{}, [](const NodeProspect& one) {
    return std::pair{one.nearness, one.shortfall ? one.shortfall->available : Bytes{}};
  });
  const NodeProspect& best = prospects.front();
  std::string nearest = best.words;
  for (std::size_t i = 1; i < std::min(prospects.size(), max_named); ++i) {
    nearest += "; " + prospects[i].words;
  }
  if (prospects.size() > max_named) {
    nearest += fmt::format("; and {} more come no nearer", prospects.size() - max_named);
  }
  switch (best.nearness) {
    case NodeProspect::has_room:
      return {Reason::earlier_jobs, best.words};
    case NodeProspect::no_memory:
      return {Reason::memory, "no node has room for the job now: " + nearest, best.shortfall};
    case NodeProspect::no_slot:
      return {Reason::job_slot, "every node that can run the job is running as many as it may"};
    default:
      return {Reason::no_node, "no node can run the job: " + nearest, best.shortfall};
  }
}

Waiting explain_wait(const Error& obstacle) {
  if (obstacle.is(errc::media_root_unavailable)) {
    return {Reason::media_root, obstacle.message};
  }
  return {obstacle.is(errc::store_failed) ? Reason::store : Reason::job_slot, obstacle.message};
}

}  // namespace tidepool::jobs
