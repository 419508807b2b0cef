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
Result<bool> clear_up(Workers& workers, const Record& record) {
  const std::string receipt = record.publication ? record.publication->receipt : "";
  const RunId run{record.id, record.publication ? record.publication->attempt : record.attempts};
  return workers.clear_up(record.request, run, receipt).map([&](bool published) {
    return published && !receipt.empty();
  });
}

/// Takes in what `clear_up` found. A receipt is kept for as long as that cannot tell.
bool has_published(Record& record, const Result<bool>& found) {
  if (found && *found) {
    record.status = record.publication->result;
  }
  if (found) {
    record.publication.reset();
  }
  return found.value_or(false);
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
  if (has_published(job, clear_up(workers_, job))) {
    job.finish({});
  } else if (job.cancelling) {
    job.cancel();
  } else if (++job.interruptions < options_.max_interruptions) {
    job.requeue(fail(errc::worker_crashed, "the service died while the job ran").value());
  } else {
    job.finish(fail(errc::worker_crashed,
                    fmt::format("the service died {} times while the job ran", job.interruptions)));
  }
  commit_locked(entry);
}

Result<> Scheduler::attempt(Entries::iterator entry, std::unique_lock<std::mutex>& lock) {
  const auto look_at_files = [&] {
    const Record record = entry->record;
    lock.unlock();
    Result<bool> found = clear_up(workers_, record);
    lock.lock();
    return found;
  };
  if (entry->record.publication) {
    // An earlier run's, of which nothing could be told then.
    const Result<bool> found = look_at_files();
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
  return outcome || has_published(entry->record, look_at_files()) ? Result<>{} : outcome;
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
  const std::scoped_lock lock{mutex_};
  if (entry->record.cancelling) {
    return fail(errc::cancelled, "the job was cancelled");
  }
  Record& record = entry->record;
  record.publication = {record.status, publication.receipt, record.attempts};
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
  // the disk each time.
  if (error.is(errc::worker_crashed) || error.is(errc::stalled) || error.is(errc::internal) ||
      error.is(errc::store_failed)) {
    count_crash_locked(record, error);
    return;
  }
  const bool fits = record.status.memory.fits(limits);
  // Only a limit that was lowered as it started excuses a job that asks for no more than it had.
  const bool another_run_helps = error.shortfall && (outgrew ? fits && record.reruns < most_reruns : !fits);
  if (another_run_helps) {
    record.reruns += outgrew ? 1 : 0;
    record.requeue(error);
  } else {
    record.finish(fail(with_limit_setter(error, budget_.snapshot(), budget_.stated_limits())));
  }
}

void Scheduler::count_crash_locked(Record& record, Error crash) const {
  if (++record.crashes < options_.max_crashes) {
    record.requeue(std::move(crash));
  } else {
    crash.message += fmt::format("; giving up after {} such attempts", record.crashes);
    record.finish(fail(std::move(crash)));
  }
}

}  // namespace tidepool::jobs
