// The half of the scheduler that starts jobs and settles their runs. scheduler.cpp answers clients.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "service/jobs/errors.h"
#include "service/jobs/scheduler.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;
using Reason = Waiting::Reason;

constexpr auto tend_interval = 1000ms;
/// Other processes release memory without telling the scheduler.
constexpr auto memory_poll_interval = 100ms;
/// A loan that is still out this long after its recall is taken to be in use.
constexpr auto recall_patience = 2s;

bool is_adjusted(const Status& status) { return status.effective && !status.effective->adjustments.empty(); }

/// The worker plans afresh, and must come to the GPU that is charged and the settings that were fitted.
Job as_admitted(const Record& record) {
  Job job = record.request;
  job.fit = false;
  if (const std::optional<Domain>& gpu = record.status.memory.gpu) {
    job.device = gpu->name();
  }
  if (is_adjusted(record.status)) {
    job.engine = record.status.effective->engine;
    for (const Adjustment& adjustment : record.status.effective->adjustments) {
      adjustment.apply_to(job);
    }
  }
  return job;
}

}  // namespace

void Scheduler::dispatch_locked() {
  polling_ = false;
  const auto is_queued = [](const Entry& entry) { return entry.record.state == State::queued; };
  if (closing_.stop_requested() || std::ranges::none_of(entries_, is_queued)) {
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
    entry->hold = {verdict.wait.value_or(Reason::memory), verdict.shortfall,
                   jobs[verdict.kept_for]->record.id};
    bool asks = verdict.wait ? verdict.first_in_line && promised.empty() : !overtaken_by_events;
    for (const auto& [domain, bytes] : floor) {
      if (const auto earlier = promised.find(domain.name()); asks && earlier != promised.end()) {
        const Shortfall nothing_yet{domain.name(), bytes, Bytes{}};
        entry->hold = {Reason::earlier_jobs, nothing_yet, earlier->second};
        asks = false;
      }
    }
    if (entry->hold.reason == Reason::memory) {
      polling_ = true;
      entry->hold.ahead = not_started;
    }
    if (!verdict.wait) {
      not_started.push_back({entry->record.id, floor});
    }
    if (refit_locked(*entry, limits) || !asks) {
      entry->leave_line();
      continue;
    }
    if (const Result<> granted = ask_locked(*entry, floor); granted) {
      for (const std::size_t passed : verdict.passed) {
        ++jobs[passed]->passes;
      }
      // Memory came free after the snapshot, and the verdicts that follow do not count this job.
      overtaken_by_events = verdict.wait.has_value();
      std::erase_if(not_started, [&](const Hold::Claim& claim) { return claim.job == entry->record.id; });
      start_locked(entry, limits);
    } else if (!verdict.wait) {
      entry->hold.shortfall = granted.error().shortfall.value_or(verdict.shortfall);
      entry->hold.refusal = granted.error().message;
      entry->refused_at = entry->refused_at.value_or(Clock::now());
      promised.emplace(entry->hold.shortfall.domain, entry->record.id);
    }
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

void Scheduler::start_locked(Entries::iterator entry, const Limits& limits) {
  entry->record.status.memory.trim_to(limits);
  entry->record.start();
  entry->refused_at.reset();
  entry->stop = {};
  ++running_;
  tasks_.push_back(std::async(std::launch::async, &Scheduler::run, this, entry));
  commit_locked(entry);
}

bool Scheduler::refit_locked(Entry& entry, const Limits& limits) {
  const Record& record = entry.record;
  const bool due = record.request.fit && entry.fitted_to != limits &&
                   (is_adjusted(record.status) || !record.status.memory.fits(limits));
  if (due && !std::exchange(refitting_, true)) {
    tasks_.push_back(std::async(std::launch::async, &Scheduler::refit, this, record.id, record.request,
                                limits, record.status.memory.rise()));
  }
  return due;
}

void Scheduler::refit(const std::string& id, const Job& job, const Limits& limits, const Rise& rise) {
  Result<Status> fitted = fit_again(job, limits, rise, closing_.get_token());
  const std::scoped_lock lock{mutex_};
  refitting_ = false;
  if (const auto entry = find_locked(id); entry != entries_.end() && entry->record.state == State::queued &&
                                          entry->record.status.memory.rise() == rise) {
    entry->fitted_to = limits;
    if (fitted) {
      entry->record.status = std::move(*fitted);
      store_locked(entry);
    }
  }
  dispatch_locked();
}

void Scheduler::run(Entries::iterator entry) {
  std::unique_lock lock{mutex_};
  const Job job = as_admitted(entry->record);
  const Grant grant{entry->reservation->ticket(), holder_name(entry->record.id), entry->record.id};
  const std::stop_token stop = entry->stop.get_token();
  const Demand reserved = entry->record.status.memory.floor();
  lock.unlock();

  // Links may have changed while the job was queued.
  Result<> outcome = root_.confine(job).and_then([&] {
    return workers_.run(
        job, grant, stop,
        [&](const Status& latest) {
          const std::scoped_lock status_lock{mutex_};
          entry->record.status.absorb(latest);
        },
        [](const Publication& /*publication*/) { return Result<>{}; });
  });

  lock.lock();
  Status& status = entry->record.status;
  status.waits_for.reset();
  const Limits limits = budget_.limits();
  const bool fell_short = !outcome && outcome.error().shortfall;
  if (fell_short) {
    status.memory.grow(*outcome.error().shortfall);
  }
  const bool outgrew = status.memory.floor() != reserved;
  if (fell_short && outgrew && entry->record.request.fit && !status.memory.fits(limits) &&
      entry->reruns < most_reruns) {
    outcome = fail(fit_to_stream(*entry, outcome.error(), limits, lock));
  }
  entry->leave_line();
  --running_;
  settle_locked(*entry, outcome, outgrew, limits);
  commit_locked(entry);
  dispatch_locked();
  changed_.notify_all();
}

Error Scheduler::fit_to_stream(Entry& entry, Error error, const Limits& limits,
                               std::unique_lock<std::mutex>& lock) {
  const Job job = entry.record.request;
  const Rise rise = entry.record.status.memory.rise();
  const std::stop_token stop = entry.stop.get_token();
  lock.unlock();
  Result<Status> lower = fit_again(job, limits, rise, stop);
  lock.lock();
  if (!lower) {
    return stop.stop_requested() ? fail(errc::cancelled, "the job was cancelled").value() : std::move(error);
  }
  if (!lower->memory.fits(limits)) {
    return beyond_fitting(std::move(error), *lower, limits);
  }
  entry.record.status = std::move(*lower);
  entry.fitted_to = limits;
  return error;
}

void Scheduler::settle_locked(Entry& entry, const Result<>& outcome, bool outgrew, const Limits& limits) {
  Record& record = entry.record;
  if (outcome) {
    record.finish(outcome);
    return;
  }
  if (entry.cancel_requested) {
    record.cancel();
    return;
  }
  const Error& error = outcome.error();
  const bool interrupted = error.is(errc::cancelled) || error.is(errc::worker_crashed);
  if (interrupted && !closing_.stop_requested()) {
    // Nobody here cancelled it, so a worker that says so was told to stop from outside.
    count_crash_locked(record, error.is(errc::cancelled)
                                   ? fail(errc::worker_crashed, "the worker was stopped by a signal").value()
                                   : error);
    return;
  }
  const bool fits = record.status.memory.fits(limits);
  // Only a limit that was lowered as it started excuses a job that asks for no more than it had.
  const bool another_run_helps = error.shortfall && (outgrew ? fits && entry.reruns < most_reruns : !fits);
  if (interrupted || another_run_helps) {
    entry.reruns += another_run_helps && outgrew ? 1 : 0;
    record.requeue();
  } else {
    record.finish(fail(with_limit_setter(error, budget_.snapshot(), budget_.stated_limits())));
  }
}

void Scheduler::count_crash_locked(Record& record, const Error& crash) const {
  if (++record.crashes < options_.max_crashes) {
    record.requeue();
  } else {
    record.finish(fail(errc::worker_crashed,
                       fmt::format("{}; giving up after {} such attempts", crash.message, record.crashes)));
  }
}

/// Does what no event prompts: joins ended tasks, stores what could not be stored, and notices what other
/// users of the budget did.
void Scheduler::tend() {
  std::unique_lock lock{mutex_};
  for (bool last = false; !last;) {
    changed_.wait_for(lock, closing_.get_token(), tend_interval - memory_poll_interval,
                      [&] { return polling_; });
    changed_.wait_for(lock, closing_.get_token(), memory_poll_interval, [] { return false; });
    last = closing_.stop_requested();
    tasks_.remove_if(
        [](const std::future<void>& task) { return task.wait_for(0s) == std::future_status::ready; });
    for (auto next = entries_.begin(); next != entries_.end();) {
      if (const auto entry = next++; !entry->stored) {
        store_locked(entry);
      }
    }
    dispatch_locked();
  }
}

}  // namespace tidepool::jobs
