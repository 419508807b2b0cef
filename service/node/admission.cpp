#include "service/node/admission.h"

#include <algorithm>
#include <numeric>

namespace tidepool::jobs {
namespace {

/// The first domain in which `floor` is more than `available(domain)`.
template <class Available>
std::optional<Shortfall> lack_of(const Demand& floor, Available available) {
  for (const auto& [domain, bytes] : floor) {
    if (const Bytes there = available(domain); bytes > there) {
      return Shortfall{domain.name(), bytes, there};
    }
  }
  return std::nullopt;
}

}  // namespace

Bytes Capacity::margin(const Domain& domain) const {
  constexpr std::uint64_t min_limit_in_margins = 16;
  return !domain.is_host() && gpu_margin * min_limit_in_margins <= limits.device ? gpu_margin : Bytes{};
}

Admission::Admission(std::vector<AdmissionCandidate> tasks, Capacity capacity)
    : tasks_(std::move(tasks)), capacity_(std::move(capacity)) {
  for (const AdmissionCandidate& task : tasks_) {
    running_ = task.running ? running_ + task.floor : running_;
  }
  outsiders_ = capacity_.held - running_;

  std::vector<std::size_t> order(tasks_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, {}, [&](std::size_t index) { return std::pair{-std::int64_t{tasks_[index].priority}, index}; });
  Demand running_behind = running_;
  for (const std::size_t index : order) {
    const AdmissionCandidate& task = tasks_[index];
    if (task.running) {
      running_behind = running_behind - task.floor;
      continue;
    }
    AdmissionDecision& decision = decisions_.emplace_back(judge(task));
    decision.task = index;
    if (!decision.wait) {
      admit(task, decision);
    } else if (decision.wait == Waiting::Reason::memory || decision.wait == Waiting::Reason::earlier_jobs) {
      waiters_.push_back({index, running_behind, task.passes});
    }
  }
}

AdmissionDecision Admission::judge(const AdmissionCandidate& task) const {
  if (const auto never =
          lack_of(task.floor, [&](const Domain& domain) { return capacity_.limits.of(domain); })) {
    return {.wait = Waiting::Reason::budget_too_small, .shortfall = *never};
  }
  const auto lack = lack_of(task.floor, [&](const Domain& domain) { return available(domain); });
  const Domain first = task.floor.empty() ? Domain::host() : task.floor.begin()->first;
  AdmissionDecision decision{.shortfall =
                                 lack.value_or(Shortfall{first.name(), task.floor[first], available(first)})};
  if (capacity_.slots == 0) {
    decision.wait = Waiting::Reason::job_slot;
  } else if (lack) {
    decision.wait = Waiting::Reason::memory;
    decision.first_in_line =
        waiters_.empty() && lack_of(task.floor, [&](const Domain& domain) { return unheld(domain); });
  } else {
    pass_waiters(task, decision);
  }
  return decision;
}

Bytes Admission::unheld(const Domain& domain) const {
  return capacity_.limits.of(domain) - capacity_.held[domain];
}

Bytes Admission::available(const Domain& domain) const {
  return unheld(domain) - (running_[domain] > Bytes{} ? capacity_.margin(domain) : Bytes{});
}

Bytes Admission::left_by(const WaitingTask& waiter, const Domain& domain) const {
  const Bytes limit = capacity_.limits.of(domain);
  const Bytes floor = tasks_[waiter.index].floor[domain];
  if (floor == Bytes{}) {
    return limit;
  }
  // Outsiders that the waiter cannot run beside must leave first anyway, so they take nothing from passers.
  const Bytes staying = outsiders_[domain] + floor <= limit ? outsiders_[domain] : Bytes{};
  return limit - floor - capacity_.margin(domain) - staying - waiter.passers[domain];
}

void Admission::pass_waiters(const AdmissionCandidate& task, AdmissionDecision& decision) const {
  for (const WaitingTask& waiter : waiters_) {
    const auto lack = lack_of(task.floor, [&](const Domain& domain) { return left_by(waiter, domain); });
    if (!lack) {
      continue;
    }
    const AdmissionCandidate& ahead = tasks_[waiter.index];
    if (task.priority < ahead.priority || waiter.passes >= free_passes) {
      decision = {.wait = Waiting::Reason::earlier_jobs, .shortfall = *lack, .kept_for = ahead.job_id};
      return;
    }
    decision.passed.push_back(waiter.index);
  }
}

void Admission::admit(const AdmissionCandidate& task, const AdmissionDecision& decision) {
  --capacity_.slots;
  capacity_.held = capacity_.held + task.floor;
  running_ = running_ + task.floor;
  for (WaitingTask& waiter : waiters_) {
    waiter.passers = waiter.passers + task.floor;
    waiter.passes += static_cast<std::uint32_t>(std::ranges::count(decision.passed, waiter.index));
  }
}

}  // namespace tidepool::jobs
