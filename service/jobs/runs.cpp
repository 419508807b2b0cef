// The part of the scheduler that sees a run through, and decides what its end means for the job.
#include <fmt/core.h>

#include "service/jobs/scheduler.h"

namespace tidepool::jobs {
namespace {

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

/// Removes what a run left behind that gave no word of success. True if it had published all the same.
bool clear_up(Workers& workers, const Record& record) {
  return workers.clear_up(record.request, record.id, record.publication ? record.publication->receipt : "") &&
         record.publication;
}

void succeed_unheard(Record& record) {
  record.status = record.publication->result;
  record.finish({});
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
  if (clear_up(workers_, job)) {
    succeed_unheard(job);
  } else if (++job.interruptions < options_.max_interruptions) {
    job.requeue();
  } else {
    job.finish(fail(errc::worker_crashed,
                    fmt::format("the service died {} times while the job ran", job.interruptions)));
  }
  commit_locked(entry);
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
          board_.post(entry->record);
        },
        [&](const Publication& publication) { return prepare_to_publish(entry, publication); });
  });
  // Only this thread changes the parts of a running job's record that this reads.
  const bool published = !outcome && clear_up(workers_, entry->record);

  lock.lock();
  if (!outcome && outcome.error().is(errc::internal)) {
    // A machine that is out of processes or files for a moment would otherwise fail the whole queue at once.
    changed_.wait_for(lock, stop, options_.fault_pause, [] { return false; });
  }
  Status& status = entry->record.status;
  status.waits_for.reset();
  status.observed = {};
  const Limits limits = budget_.limits();
  const bool fell_short = !outcome && !published && outcome.error().shortfall;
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
  if (published) {
    succeed_unheard(entry->record);
  } else {
    settle_locked(*entry, outcome, outgrew, limits);
  }
  commit_locked(entry);
  dispatch_locked();
  changed_.notify_all();
}

Result<> Scheduler::prepare_to_publish(Entries::iterator entry, const Publication& publication) {
  const std::scoped_lock lock{mutex_};
  if (entry->cancel_requested) {
    return fail(errc::cancelled, "the job was cancelled");
  }
  Record& record = entry->record;
  record.publication = {record.status, publication.receipt};
  record.publication->result.absorb(publication.result);
  Result<> stored = written_locked(store_.update(record));
  if (!stored) {
    record.publication.reset();
  }
  return stored;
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
  // A service manager may signal the workers together with the service.
  const bool stopped_with_service =
      error.is(errc::cancelled) ? draining_ : error.is(errc::worker_crashed) && closing_.stop_requested();
  if (stopped_with_service) {
    record.requeue();
    return;
  }
  if (error.is(errc::cancelled)) {
    // Nobody here cancelled it, so it was told to stop from outside.
    count_crash_locked(record, fail(errc::worker_crashed, "the worker was stopped by a signal").value());
    return;
  }
  // These are not the input's fault. The store's is counted too, since the job's own output may be what fills
  // the disk each time.
  if (error.is(errc::worker_crashed) || error.is(errc::stalled) || error.is(errc::internal) ||
      error.is(errc::store_failed)) {
    count_crash_locked(record, error);
    return;
  }
  const bool fits = record.status.memory.fits(limits);
  // Only a limit that was lowered as it started excuses a job that asks for no more than it had.
  const bool another_run_helps = error.shortfall && (outgrew ? fits && entry.reruns < most_reruns : !fits);
  if (another_run_helps) {
    entry.reruns += outgrew ? 1 : 0;
    record.requeue();
  } else {
    record.finish(fail(with_limit_setter(error, budget_.snapshot(), budget_.stated_limits())));
  }
}

void Scheduler::count_crash_locked(Record& record, Error crash) const {
  if (++record.crashes < options_.max_crashes) {
    record.requeue();
  } else {
    crash.message += fmt::format("; giving up after {} such attempts", record.crashes);
    record.finish(fail(std::move(crash)));
  }
}

}  // namespace tidepool::jobs
