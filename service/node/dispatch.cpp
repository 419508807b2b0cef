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
  std::vector<LineEntry> entries = held_entries(room);
  const bool looks = room.slots > 0 && may_claim() && context_.health.watch(window_.refresh());
  const auto floor_of = looks ? floors_here(room) : nullptr;
  for (const Task* task : looks ? window_.tasks() : std::vector<const Task*>{}) {
    if (std::optional<Demand> floor = floor_of(*task)) {
      const AdmissionCandidate candidate{std::move(*floor), task->priority, false,
                                         free_passes_used_[task->id()], task->id().job_id};
      entries.push_back({task->id(), task->sequence, candidate});
    }
  }
  std::ranges::sort(entries, {}, [](const LineEntry& entry) { return std::tie(entry.sequence, entry.id); });
  std::vector<AdmissionCandidate> candidates;
  std::ranges::transform(entries, std::back_inserter(candidates), &LineEntry::candidate);

  auto result = std::make_shared<PassResult>(PassResult{{std::move(candidates), room}});
  const auto look_further = [&] {
    const auto eligible = [&](const Task& task) { return floor_of(task).has_value(); };
    const auto has_room = [&](const Task& task) {
      // The first test is a cheap one that rules most tasks out. A node of a cluster may need less than the
      // floors.
      const bool may_fit = shared_ || task.need.floors.host + room.held[Domain::host()] <= room.limits.host;
      const std::optional<Demand> floor = may_fit ? floor_of(task) : std::nullopt;
      return floor && !result->admission.judge({*floor, task.priority}).wait;
    };
    return context_.health.watch(window_.look_further(eligible, has_room)).value_or(false);
  };
  if ((looks && window_.lacks_a_shape() && look_further()) || carry_out(entries, room, *result)) {
    return true;
  }
  waits_for_memory_ =
      (looks && window_.is_behind()) || std::ranges::any_of(result->causes, [](const auto& entry) {
        return entry.second.decision.wait == Waiting::Reason::memory;
      });
  std::unique_lock lock{mutex_};
  last_pass_ = result;
  lock.unlock();
  return looks && lost_races_ < max_lost_races && look_further();
}

Capacity Scheduler::capacity(const BudgetSnapshot& budget) const {
  return {budget.limits, loans_stay_ ? budget.reserved : budget.floors,
          options_.role == cluster::NodeRole::api ? 0 : options_.max_jobs, options_.probe_cost.device};
}

std::vector<Scheduler::LineEntry> Scheduler::held_entries(Capacity& capacity) {
  std::vector<LineEntry> entries;
  for (HeldTask& held : held_) {
    AdmissionCandidate candidate{
        .priority = held.task.priority, .running = true, .job_id = held.lease.task.job_id};
    if (held.phase == TaskPhase::running) {
      candidate.floor = held.live_record()->status.memory.floor();
    } else if (held.phase == TaskPhase::planning && held.admitted) {
      candidate.floor = *held.admitted;
      capacity.held = capacity.held + candidate.floor;
    } else if (held.phase == TaskPhase::ready) {
      // It has had its turn in line, so only its new floor is in question.
      candidate = {held.plan->memory.floor(), INT32_MAX, false, 0, candidate.job_id};
    } else if (held.phase == TaskPhase::planning) {
      // It keeps its place in line while it is fitted again.
      candidate = {held.task.need.demand(), held.task.priority, false, 0, candidate.job_id};
    } else {
      continue;
    }
    capacity.slots -= candidate.running ? 1 : 0;
    entries.push_back({held.lease.task, held.task.sequence, std::move(candidate), &held});
  }
  return entries;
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

bool Scheduler::carry_out(const std::vector<LineEntry>& entries, const Capacity& capacity,
                          PassResult& result) {
  // By domain, the job that was admitted and that the budget has yet to make room for.
  std::map<std::string, std::string> promised;
  std::vector<AdmissionCandidate> not_started;
  std::set<TaskId> asked;
  const std::span<const AdmissionDecision> decisions = result.admission.decisions();
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    const LineEntry& entry = entries[decisions[i].task];
    const Demand& floor = entry.candidate.floor;
    const bool admitted = !decisions[i].wait;
    const bool is_ready = entry.held != nullptr && entry.held->phase == TaskPhase::ready;
    if (is_ready && !admitted) {
      entry.held->phase = TaskPhase::ended;
      return true;
    }
    WaitCause& cause = result.causes[entry.id.job_id] = {decisions[i], not_started};
    cause.decision.wait = cause.decision.wait.value_or(Waiting::Reason::memory);
    if (admitted) {
      not_started.push_back(entry.candidate);
    }
    const auto taken =
        std::ranges::find_if(floor, [&](const auto& part) { return promised.contains(part.first.name()); });
    if (admitted && taken != floor.end()) {
      const std::string& domain = taken->first.name();
      cause.decision.wait = Waiting::Reason::earlier_jobs;
      cause.decision.shortfall = {domain, taken->second, Bytes{}};
      cause.decision.kept_for = promised[domain];
      continue;
    }
    const bool has_plan =
        shared_ || (entry.held == nullptr && !floor.empty() && !stale_plans_.contains(entry.id));
    if (!has_plan || lost_races_ >= max_lost_races ||
        !(admitted || (decisions[i].first_in_line && promised.empty()))) {
      continue;
    }
    asked.insert(entry.id);
    Result<Reservation> granted = ask(entry, admitted);
    if (granted) {
      return begin(entries, decisions.subspan(i), shared_ && i == 0, capacity, std::move(*granted));
    }
    if (admitted) {
      cause.decision.shortfall = granted.error().shortfall.value_or(cause.decision.shortfall);
      cause.refusal = granted.error().message;
      promised.emplace(cause.decision.shortfall.domain, entry.id.job_id);
    }
  }
  // Other processes should not wait behind a task that no longer asks.
  std::erase_if(asks_, [&](const auto& entry) { return !asked.contains(entry.first); });
  return false;
}

Result<Reservation> Scheduler::ask(const LineEntry& entry, bool admitted) {
  auto found = asks_.find(entry.id);
  if (found == asks_.end()) {
    Result<Reservation> empty = context_.budget.reserve({holder_name(entry.id.job_id)});
    if (!empty) {
      return empty;
    }
    found = asks_.emplace(entry.id, FloorAsk{std::move(*empty)}).first;
  }
  FloorAsk& request = found->second;
  if (const Result<> granted = request.reservation.ask_for_floor(entry.candidate.floor); !granted) {
    if (admitted && !request.refused_at) {
      request.refused_at = clock_.now();
    }
    return fail(granted.error());
  }
  return std::move(asks_.extract(found).mapped().reservation);
}

bool Scheduler::begin(const std::vector<LineEntry>& entries, std::span<const AdmissionDecision> decisions,
                      bool may_choose, const Capacity& capacity, Reservation reservation) {
  const LineEntry& first = entries[decisions.front().task];
  if (first.held != nullptr) {
    start(*first.held, std::move(reservation));
    return true;
  }
  // Other nodes may be claiming the same task. Those just behind it will do instead, as long as each of them
  // would be admitted as the first in line.
  std::map<TaskId, Demand> floors{{first.id, first.candidate.floor}};
  std::vector<TaskId> choices{first.id};
  const Admission alone{{}, capacity};
  for (const AdmissionDecision& decision : decisions.subspan(1)) {
    const LineEntry& next = entries[decision.task];
    if (!may_choose || next.held != nullptr || alone.judge(next.candidate).wait) {
      break;
    }
    choices.push_back(next.id);
    floors[next.id] = next.candidate.floor;
  }
  HeldTask* held = claim(choices);
  if (held == nullptr) {
    ++lost_races_;
    return true;
  }
  for (const std::size_t passed : decisions.front().passed) {
    ++free_passes_used_[entries[passed].id];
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
  held.assessment_key = report().assessment_key;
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
    held.update_live_record();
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
