// The part of the scheduler that chooses tasks, claims them and starts them.
#include <algorithm>
#include <set>

#include "service/node/scheduler.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::jobs {
namespace {

/// A loan that is still out this long after its recall is assumed to be in use.
constexpr std::chrono::seconds recall_timeout{2};
constexpr std::chrono::seconds roster_age_for_claims{5};
/// After other nodes have won this many claims in one pass, the next try waits for a poll.
constexpr int max_lost_races = 3;

}  // namespace

bool Scheduler::dispatch() {
  loans_stay_ = std::ranges::any_of(asks_, [&](const auto& entry) {
    return entry.second.refused_at && clock_.now() - *entry.second.refused_at > recall_timeout;
  });
  Capacity room = capacity(context_.budget.snapshot());
  if (!shared_ && (plans_need_review_.exchange(false) || room.limits != reviewed_limits_)) {
    plans_need_review_ = !context_.health.watch(find_stale_plans());
  }
  std::vector<Entrant> entrants = held_entrants(room);
  const bool looks = room.slots > 0 && may_claim() && context_.health.watch(window_.refresh());
  const auto floor_of = looks ? floors_here(room) : nullptr;
  for (const Task* task : looks ? window_.tasks() : std::vector<const Task*>{}) {
    if (std::optional<Demand> floor = floor_of(*task)) {
      const Contender contender{std::move(*floor), task->priority, false, free_passes_used_[task->id()],
                                task->id().job_id};
      entrants.push_back({task->id(), task->sequence, contender});
    }
  }
  std::ranges::sort(entrants, {},
                    [](const Entrant& entrant) { return std::tie(entrant.sequence, entrant.id); });
  std::vector<Contender> contenders;
  std::ranges::transform(entrants, std::back_inserter(contenders), &Entrant::contender);

  auto decisions = std::make_shared<Decisions>(Decisions{{std::move(contenders), room}});
  const auto look_further = [&] {
    const auto eligible = [&](const Task& task) { return floor_of(task).has_value(); };
    const auto has_room = [&](const Task& task) {
      return !decisions->admission.judge({*floor_of(task), task.priority}).wait;
    };
    return context_.health.watch(window_.look_further(eligible, has_room)).value_or(false);
  };
  if ((looks && window_.lacks_a_shape() && look_further()) || carry_out(entrants, room, *decisions)) {
    return true;
  }
  waits_for_memory_ =
      (looks && window_.is_behind()) || std::ranges::any_of(decisions->causes, [](const auto& entry) {
        return entry.second.verdict.wait == Waiting::Reason::memory;
      });
  std::unique_lock lock{mutex_};
  decisions_ = decisions;
  lock.unlock();
  return looks && lost_races_ < max_lost_races && look_further();
}

Capacity Scheduler::capacity(const BudgetSnapshot& budget) const {
  return {budget.limits, loans_stay_ ? budget.reserved : budget.floors,
          options_.role == cluster::NodeRole::api ? 0 : options_.max_jobs, options_.probe_cost.device};
}

std::vector<Scheduler::Entrant> Scheduler::held_entrants(Capacity& capacity) {
  std::vector<Entrant> entrants;
  for (HeldTask& held : held_) {
    Contender contender{.priority = held.task.priority, .running = true, .job_id = held.lease.task.job_id};
    if (held.phase == TaskPhase::running) {
      contender.floor = held.shown()->status.memory.floor();
    } else if (held.phase == TaskPhase::planning && held.admitted) {
      contender.floor = *held.admitted;
      capacity.held = capacity.held + contender.floor;
    } else if (held.phase == TaskPhase::ready) {
      // It has had its turn in line, so only its new floor is in question.
      contender = {held.plan->memory.floor(), INT32_MAX, false, 0, contender.job_id};
    } else if (held.phase == TaskPhase::planning) {
      // It keeps its place in line while it is fitted again.
      contender = {held.task.need.demand(), held.task.priority, false, 0, contender.job_id};
    } else {
      continue;
    }
    capacity.slots -= contender.running ? 1 : 0;
    entrants.push_back({held.lease.task, held.task.sequence, std::move(contender), &held});
  }
  return entrants;
}

bool Scheduler::may_claim() const {
  if (!is_healthy() || ((shared_ || short_of_threads_) && clock_.now() < planning_resumes_)) {
    return false;
  }
  // Planning one task at a time spreads tasks over the nodes. A server may be slow, so no task waits for one.
  const auto plans_local_files = [](const HeldTask& held) {
    return held.phase == TaskPhase::planning && !held.reads_urls;
  };
  const Membership member = membership();
  return !shared_ || (member.engines && !member.drained && std::ranges::none_of(held_, plans_local_files));
}

std::function<std::optional<Demand>(const Task&)> Scheduler::floors_here(const Capacity& capacity) const {
  const cluster::NodeReport self = shared_ ? report() : cluster::NodeReport{};
  const Limits largest =
      shared_ ? cluster::largest_substitute(self, context_.roster.recent(roster_age_for_claims)) : Limits{};
  const std::vector<Domain>& gpus = options_.probe_cost.gpus;
  const auto emptiest =
      std::ranges::min_element(gpus, {}, [&](const Domain& gpu) { return capacity.held[gpu]; });
  const std::optional<Domain> gpu = emptiest == gpus.end() ? std::nullopt : std::optional{*emptiest};
  return [this, self, largest, gpu, limits = capacity.limits](const Task& task) -> std::optional<Demand> {
    const std::optional<TaskNeed> need = shared_ ? cluster::need_on(self, largest, gpu, task) : task.need;
    const bool fits = need && cluster::is_within(need->floors, limits);
    return fits && !holds(task.id()) ? std::optional{need->demand()} : std::nullopt;
  };
}

bool Scheduler::carry_out(const std::vector<Entrant>& entrants, const Capacity& capacity,
                          Decisions& decisions) {
  // By domain, the job that was admitted and that the budget has yet to make room for.
  std::map<std::string, std::string> promised;
  std::vector<Contender> not_started;
  std::set<TaskId> asked;
  const std::span<const Verdict> verdicts = decisions.admission.verdicts();
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const Entrant& entrant = entrants[verdicts[i].task];
    const Demand& floor = entrant.contender.floor;
    const bool admitted = !verdicts[i].wait;
    const bool is_ready = entrant.held != nullptr && entrant.held->phase == TaskPhase::ready;
    if (is_ready && !admitted) {
      entrant.held->phase = TaskPhase::ended;
      return true;
    }
    WaitCause& cause = decisions.causes[entrant.id.job_id] = {verdicts[i], not_started};
    cause.verdict.wait = cause.verdict.wait.value_or(Waiting::Reason::memory);
    if (admitted) {
      not_started.push_back(entrant.contender);
    }
    const auto taken =
        std::ranges::find_if(floor, [&](const auto& part) { return promised.contains(part.first.name()); });
    if (admitted && taken != floor.end()) {
      const std::string& domain = taken->first.name();
      cause.verdict.wait = Waiting::Reason::earlier_jobs;
      cause.verdict.shortfall = {domain, taken->second, Bytes{}};
      cause.verdict.kept_for = promised[domain];
      continue;
    }
    const bool has_plan =
        shared_ || (entrant.held == nullptr && !floor.empty() && !stale_plans_.contains(entrant.id));
    if (!has_plan || lost_races_ >= max_lost_races ||
        !(admitted || (verdicts[i].first_in_line && promised.empty()))) {
      continue;
    }
    asked.insert(entrant.id);
    Result<Reservation> granted = ask(entrant, admitted);
    if (granted) {
      return begin(entrants, verdicts.subspan(i), shared_ && i == 0, capacity, std::move(*granted));
    }
    if (admitted) {
      cause.verdict.shortfall = granted.error().shortfall.value_or(cause.verdict.shortfall);
      cause.refusal = granted.error().message;
      promised.emplace(cause.verdict.shortfall.domain, entrant.id.job_id);
    }
  }
  // Other processes should not wait behind a task that no longer asks.
  std::erase_if(asks_, [&](const auto& entry) { return !asked.contains(entry.first); });
  return false;
}

Result<Reservation> Scheduler::ask(const Entrant& entrant, bool admitted) {
  auto found = asks_.find(entrant.id);
  if (found == asks_.end()) {
    Result<Reservation> empty = context_.budget.reserve({holder_name(entrant.id.job_id)});
    if (!empty) {
      return empty;
    }
    found = asks_.emplace(entrant.id, FloorAsk{std::move(*empty)}).first;
  }
  FloorAsk& request = found->second;
  if (const Result<> granted = request.reservation.ask_for_floor(entrant.contender.floor); !granted) {
    if (admitted && !request.refused_at) {
      request.refused_at = clock_.now();
    }
    return fail(granted.error());
  }
  return std::move(asks_.extract(found).mapped().reservation);
}

bool Scheduler::begin(const std::vector<Entrant>& entrants, std::span<const Verdict> verdicts,
                      bool may_choose, const Capacity& capacity, Reservation reservation) {
  const Entrant& first = entrants[verdicts.front().task];
  if (first.held != nullptr) {
    start(*first.held, std::move(reservation));
    return true;
  }
  // Other nodes may be claiming the same task. Those just behind it will do instead, as long as each of them
  // would be admitted as the first in line.
  std::map<TaskId, Demand> floors{{first.id, first.contender.floor}};
  std::vector<TaskId> choices{first.id};
  const Admission alone{{}, capacity};
  for (const Verdict& verdict : verdicts.subspan(1)) {
    const Entrant& next = entrants[verdict.task];
    if (!may_choose || next.held != nullptr || alone.judge(next.contender).wait) {
      break;
    }
    choices.push_back(next.id);
    floors[next.id] = next.contender.floor;
  }
  HeldTask* held = claim(choices);
  if (held == nullptr) {
    ++lost_races_;
    return true;
  }
  for (const std::size_t passed : verdicts.front().passed) {
    ++free_passes_used_[entrants[passed].id];
  }
  held->admitted = floors.at(held->lease.task);
  if (shared_) {
    // The reservation is given up meanwhile, since the probe may need the memory.
    plan(*held);
  } else {
    held->planned_for = capacity.limits;
    start(*held, std::move(reservation));
  }
  return true;
}

HeldTask* Scheduler::claim(const std::vector<TaskId>& choices) {
  Result<std::optional<ClaimedTask>> claimed =
      context_.health.watch(context_.queue.claim(choices, options_.name, options_.lease));
  HeldTask* held = claimed && *claimed ? &hold(std::move(**claimed)) : nullptr;
  for (const TaskId& id : choices) {
    window_.forget(id);
    if (held != nullptr && held->lease.task == id) {
      break;
    }
  }
  return held;
}

void Scheduler::plan(HeldTask& held) {
  held.assessor = report().assessor;
  held.reads_urls = pipeline::has_urls(held.record.request);
  launch(held, TaskPhase::planning, [this, &held] { plan_task(context_, held); });
}

void Scheduler::start(HeldTask& held, Reservation reservation) {
  // The thread comes first, because a start that has been stored must take place.
  std::promise<bool> stored;
  const auto run = [this, &held, go = stored.get_future().share()] {
    if (go.get()) {
      run_task(context_, held);
    }
  };
  if (!launch(held, TaskPhase::running, run)) {
    return;
  }
  Record started = held.record;
  started.status = held.plan.value_or(started.status);
  started.status.memory.trim_to(context_.budget.limits());
  started.start();
  started.node = shared_ ? options_.name : "";
  // The assessments do not hold after a run, which may show that the task needs more.
  held.task.assessments.clear();
  const bool is_stored = context_.health.watch(context_.queue.update(held.task, started)).has_value();
  if (is_stored) {
    held.record = std::move(started);
    held.reservation = std::move(reservation);
    held.show();
    options_.on_change(held.record);
  }
  stored.set_value(is_stored);
  if (!is_stored) {
    held.thread.wait();
  }
}

Result<> Scheduler::find_stale_plans() {
  reviewed_limits_ = context_.budget.limits();
  return context_.queue.unfinished().map([&](const std::vector<Record>& records) {
    for (const Record& record : records) {
      note_if_stale({record.id}, record);
    }
  });
}

void Scheduler::note_if_stale(const TaskId& id, const Record& record, std::uint32_t failed_plans) {
  const Memory& memory = record.status.memory;
  const bool depends_on_limits =
      record.request.fit && (record.is_adjusted() || !memory.fits(reviewed_limits_));
  if (!shared_ && record.state == State::queued && (memory.floor().empty() || depends_on_limits)) {
    stale_plans_[id] = std::max(stale_plans_[id], failed_plans);
  }
}

void Scheduler::refit_next() {
  while (!stale_plans_.empty() && is_healthy() && !is_in(TaskPhase::planning) &&
         clock_.now() >= planning_resumes_) {
    // A task near the front of the line goes first, since it may be able to start.
    const std::vector<const Task*> free = window_.tasks();
    const auto near =
        std::ranges::find_if(free, [&](const Task* task) { return stale_plans_.contains(task->id()); });
    const TaskId id = near == free.end() ? stale_plans_.begin()->first : (*near)->id();
    if (HeldTask* held = claim({id})) {
      held->failed_plans = stale_plans_[id];
      plan(*held);
    } else if (!is_healthy()) {
      return;
    }
    stale_plans_.erase(id);
  }
}

}  // namespace tidepool::jobs
