// The part of the scheduler that sees a run through, and decides what its end means for the job.
#include "service/node/remains.h"
#include "service/node/scheduler.h"

namespace tidepool::jobs {
namespace {

constexpr std::chrono::milliseconds publish_retry{500};

/// The worker plans afresh, and must come to the GPU that is charged and the settings that were fitted.
Job as_admitted(const Record& record) {
  Job job = record.request;
  job.fit = false;
  if (const std::optional<Domain>& gpu = record.status.memory.gpu) {
    job.device = gpu->name();
  }
  if (record.is_adjusted()) {
    job.engine = record.status.effective->engine;
    for (const Adjustment& adjustment : record.status.effective->adjustments) {
      adjustment.apply_to(job);
    }
  }
  return job;
}

}  // namespace

void Scheduler::resume_locked(Record record) {
  auto outputs = root_.outputs_of(record.request);
  const auto entry = entries_.insert(entries_.end(), {std::move(record), std::move(outputs)});
  Record& job = entry->record;
  if (job.state == State::queued) {
    board_.post(job);
    return;
  }
  recover(workers_, job, options_.max_interruptions);
  commit_locked(entry);
}

Result<> Scheduler::attempt(Entries::iterator entry, std::unique_lock<std::mutex>& lock) {
  const auto look_at_files = [&](Haste haste) {
    const Record record = entry->record;
    lock.unlock();
    Result<bool> found = clear_up(workers_, record, haste);
    lock.lock();
    return found;
  };
  if (entry->record.publication) {
    // An earlier run's, of which nothing could be told then.
    const Result<bool> found = look_at_files(Haste::patient);
    if (has_published(entry->record, found) || !found) {
      return found.map([](bool /*published*/) {});
    }
  }
  const Job job = as_admitted(entry->record);
  const Grant grant{entry->reservation->ticket(),
                    holder_name(entry->record.id),
                    {entry->record.id, entry->record.attempts}};
  const std::stop_token stop = entry->stop.get_token();
  lock.unlock();
  const Result<> outcome = workers_.run(
      job, grant, stop,
      [&](const Status& latest) {
        const std::scoped_lock status_lock{mutex_};
        entry->record.status.absorb(latest);
        board_.post(entry->record);
      },
      [&](const Publication& publication) { return prepare_to_publish(entry, publication); });
  lock.lock();
  if (outcome) {
    return {};
  }
  // A silent server must not hold up the end of a run that was stopped, or that it has already failed.
  const bool is_urgent = stop.stop_requested() || outcome.error().is(errc::remote_unavailable);
  return has_published(entry->record, look_at_files(is_urgent ? Haste::hurried : Haste::patient)) ? Result<>{}
                                                                                                  : outcome;
}

void Scheduler::run(Entries::iterator entry) {
  std::unique_lock lock{mutex_};
  const Demand reserved = entry->record.status.memory.floor();
  Result<> outcome = attempt(entry, lock);
  if (!outcome && !outcome.error().is(errc::cancelled)) {
    lock.unlock();
    outcome = check_root().and_then([&] { return outcome; });
    lock.lock();
  }
  if (!outcome && outcome.error().is(errc::internal)) {
    // A machine that is out of processes or files for a moment would otherwise fail the whole queue at once.
    changed_.wait_for(lock, entry->stop.get_token(), options_.fault_pause, [] { return false; });
  }
  Status& status = entry->record.status;
  status.waits_for.reset();
  status.observed = {};
  const Limits limits = budget_.limits();
  const bool fell_short = !outcome && outcome.error().shortfall;
  if (fell_short) {
    status.memory.grow(*outcome.error().shortfall);
  }
  const bool outgrew = status.memory.floor() != reserved;
  if (fell_short && outgrew && entry->record.request.fit && !status.memory.fits(limits) &&
      entry->record.reruns < most_reruns) {
    outcome = fail(fit_to_stream(*entry, outcome.error(), limits, lock));
  }
  entry->leave_line();
  --running_;
  settle_locked(*entry, outcome, outgrew, limits);
  commit_locked(entry);
  dispatch_locked();
  changed_.notify_all();
}

Result<> Scheduler::prepare_to_publish(Entries::iterator entry, const Publication& publication) {
  std::unique_lock lock{mutex_};
  Record& record = entry->record;
  const std::stop_token stop = entry->stop.get_token();
  while (!record.cancelling) {
    record.publication = {record.status, publication.receipt, record.attempts};
    record.publication->result.absorb(publication.result);
    Result<> stored = write_locked(record);
    if (stored) {
      return stored;
    }
    record.publication.reset();
    if (options_.sharing == nullptr || !stored.error().is(errc::store_failed)) {
      return stored;
    }
    // A database that is away comes back, and the finished work is worth the wait.
    changed_.wait_for(lock, stop, publish_retry, [] { return false; });
    if (stop.stop_requested()) {
      break;
    }
  }
  return fail(cancelled());
}

Error Scheduler::fit_to_stream(Entry& entry, Error error, const Limits& limits,
                               std::unique_lock<std::mutex>& lock) {
  const Job job = entry.record.request;
  const UnplannedGrowth rise = entry.record.status.memory.rise();
  const std::stop_token stop = entry.stop.get_token();
  lock.unlock();
  Result<Status> lower = planner_.refit(job, {limits, rise}, stop);
  lock.lock();
  if (!lower) {
    return stop.stop_requested() ? cancelled() : std::move(error);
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
  if (record.cancelling) {
    record.cancel();
    return;
  }
  const Error& error = outcome.error();
  if (closing_.stop_requested() && (error.is(errc::cancelled) || error.is(errc::worker_crashed))) {
    record.requeue(shutting_down());
    return;
  }
  if (error.is(errc::media_root_unavailable)) {
    record.requeue(error);
    return;
  }
  // These are not the input's fault. The store's is counted too, since the job's own output may be what fills
  // the disk each time. A receipt that is left means that the next run must find out what was published.
  if (error.is(errc::worker_crashed) || error.is(errc::stalled) || error.is(errc::internal) ||
      error.is(errc::store_failed) || record.publication) {
    count_crash(record, error, options_.max_crashes);
    return;
  }
  const bool fits = record.status.memory.fits(limits);
  const bool fits_somewhere =
      fits || (options_.sharing != nullptr && record.status.memory.fits(options_.sharing->largest_limits()));
  // Only a limit that was lowered as it started excuses a job that asks for no more than it had.
  const bool another_run_helps =
      error.shortfall && (outgrew ? fits_somewhere && record.reruns < most_reruns : !fits);
  if (another_run_helps) {
    record.reruns += outgrew ? 1 : 0;
    record.requeue(error);
  } else {
    record.finish(fail(with_limit_setter(error, budget_.snapshot(), budget_.stated_limits())));
  }
}

}  // namespace tidepool::jobs
