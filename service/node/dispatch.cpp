// The part of the scheduler that starts jobs.
#include <algorithm>
#include <map>
#include <system_error>

#include "service/node/scheduler.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;
using Reason = Waiting::Reason;

/// A loan that is still out this long after its recall is taken to be in use.
constexpr auto recall_patience = 2s;

}  // namespace

void Scheduler::dispatch_locked() {
  polling_ = false;
  const auto is_queued = [](const Entry& entry) { return entry.record.state == State::queued; };
  if (draining_ || store_fault_ || root_fault_ || std::ranges::none_of(entries_, is_queued)) {
    return;
  }
  const BudgetSnapshot budget = budget_.snapshot();
  std::vector<Entries::iterator> jobs;
  std::vector<Contender> contenders;
  bool loans_stay = false;
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    if (const Record& record = entry->record; !is_final(record.state)) {
      jobs.push_back(entry);
      contenders.push_back(
          {record.status.memory.floor(), record.request.priority, !is_queued(*entry), entry->passes});
      loans_stay |= entry->refused_at && Clock::now() - *entry->refused_at > recall_patience;
    }
  }
  const Capacity capacity{budget.limits, loans_stay ? budget.reserved : budget.floors,
                          options_.max_jobs - running_, options_.probe_cost.device};
  carry_out_locked(decide(contenders, capacity), jobs, budget.limits);
  if (polling_) {
    changed_.notify_all();
  }
}

void Scheduler::carry_out_locked(const std::vector<Verdict>& verdicts,
                                 const std::vector<Entries::iterator>& jobs, const Limits& limits) {
  // By domain, the job that was let in and that the budget has yet to make room for.
  std::map<std::string, std::string> promised;
  std::vector<Hold::Claim> not_started;
  bool overtaken_by_events = false;
  for (const Verdict& verdict : verdicts) {
    const auto entry = jobs[verdict.job];
    const Demand floor = entry->record.status.memory.floor();
    Hold hold{verdict.wait.value_or(Reason::memory), verdict.shortfall, jobs[verdict.kept_for]->record.id};
    bool asks = verdict.wait ? verdict.first_in_line && promised.empty() : !overtaken_by_events;
    for (const auto& [domain, bytes] : floor) {
      if (const auto earlier = promised.find(domain.name()); asks && earlier != promised.end()) {
        const Shortfall nothing_yet{domain.name(), bytes, Bytes{}};
        hold = {Reason::earlier_jobs, nothing_yet, earlier->second};
        asks = false;
      }
    }
    if (hold.reason == Reason::memory) {
      polling_ = true;
      hold.ahead = not_started;
    }
    if (floor.empty()) {
      hold.refusal = "the job is planned once there is memory to read its input's header";
    }
    if (!verdict.wait) {
      not_started.push_back({entry->record.id, floor});
    }
    if (refit_locked(*entry, limits) || !asks) {
      entry->leave_line();
    } else if (const Result<> granted = ask_locked(*entry, floor); granted) {
      if (!start_locked(entry, limits)) {
        return;
      }
      for (const std::size_t passed : verdict.passed) {
        ++jobs[passed]->passes;
      }
      // Memory came free after the snapshot, and the verdicts that follow do not count this job.
      overtaken_by_events = verdict.wait.has_value();
      std::erase_if(not_started, [&](const Hold::Claim& claim) { return claim.job == entry->record.id; });
    } else if (!verdict.wait) {
      hold.shortfall = granted.error().shortfall.value_or(verdict.shortfall);
      hold.refusal = granted.error().message;
      entry->refused_at = entry->refused_at.value_or(Clock::now());
      promised.emplace(hold.shortfall.domain, entry->record.id);
    }
    board_.post(entry->record.id, std::move(hold));
  }
}

Result<> Scheduler::ask_locked(Entry& entry, const Demand& floor) {
  if (!entry.reservation) {
    Result<Reservation> empty = budget_.reserve({holder_name(entry.record.id)});
    if (!empty) {
      return fail(empty.error());
    }
    entry.reservation = std::move(*empty);
  }
  return entry.reservation->ask_for_floor(floor);
}

bool Scheduler::launch_locked(std::function<void()> task) {
  try {
    tasks_.push_back(std::async(std::launch::async, std::move(task)));
    short_of_threads_ = false;
  } catch (const std::system_error& error) {
    if (!std::exchange(short_of_threads_, true) && options_.on_fault) {
      options_.on_fault(
          fail(errc::internal, std::string{"jobs wait, since no thread can be started: "} + error.what())
              .value());
    }
  }
  return !short_of_threads_;
}

bool Scheduler::start_locked(Entries::iterator entry, const Limits& limits) {
  Record started = entry->record;
  started.status.memory.trim_to(limits);
  started.start();
  started.node = options_.sharing != nullptr ? options_.sharing->node() : "";
  // The thread comes first, since a start that is stored must take place.
  std::promise<bool> stored;
  if (!launch_locked([this, entry, go = stored.get_future().share()] {
        if (go.get()) {
          run(entry);
        }
      })) {
    leave_line_locked();
    return false;
  }
  const bool is_stored = write_locked(started).has_value();
  stored.set_value(is_stored);
  if (!is_stored) {
    return false;
  }
  entry->record = std::move(started);
  entry->refused_at.reset();
  entry->stop = {};
  ++running_;
  board_.post(entry->record);
  if (options_.on_change) {
    options_.on_change(entry->record);
  }
  changed_.notify_all();
  return true;
}

bool Scheduler::refit_locked(Entry& entry, const Limits& limits) {
  const Record& record = entry.record;
  const bool unplanned = record.status.memory.floor().empty();
  const bool due = unplanned || (record.request.fit && entry.fitted_to != limits &&
                                 (record.is_adjusted() || !record.status.memory.fits(limits)));
  if (due && !refitting_) {
    refitting_ = launch_locked(std::bind_front(&Scheduler::refit, this, record.id, record.request, limits,
                                               record.status.memory.rise(), unplanned));
  }
  return due;
}

void Scheduler::refit(const std::string& id, const Job& job, const Limits& limits,
                      const UnplannedGrowth& rise, bool unplanned) {
  Result<Status> fitted =
      unplanned ? planner_.admit(job, limits) : planner_.refit(job, {limits, rise}, closing_.get_token());
  const bool root_is_there = fitted || check_root();
  std::unique_lock lock{mutex_};
  if (!fitted) {
    changed_.wait_for(lock, closing_.get_token(), options_.fault_pause, [] { return false; });
  }
  refitting_ = false;
  if (const auto entry = find_locked(id); entry != entries_.end() && entry->record.state == State::queued &&
                                          entry->record.status.memory.rise() == rise) {
    if (fitted) {
      entry->fitted_to = limits;
      entry->failed_refits = 0;
      entry->record.status = std::move(*fitted);
      store_locked(entry);
    } else if (!draining_ && root_is_there && !fitted.error().is(errc::budget_busy) &&
               ++entry->failed_refits >= options_.max_crashes) {
      entry->leave_line();
      entry->record.finish(fail(fitted.error()));
      commit_locked(entry);
    }
  }
  dispatch_locked();
}

}  // namespace tidepool::jobs
