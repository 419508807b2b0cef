#include "service/jobs/scheduler.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "service/jobs/errors.h"
#include "service/pipeline/fields.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;

constexpr auto cancel_wait = 5s;
constexpr auto tend_interval = 1s;

tl::unexpected<Error> closed() { return fail(errc::shutting_down, "the service is shutting down"); }
tl::unexpected<Error> cancelled() { return fail(errc::cancelled, "the job was cancelled"); }

/// Takes a worker's news. The floor and the planned bytes stay as they were reserved.
void absorb(Status& status, Status latest) {
  for (const auto side : {&Memory::host, &Memory::device}) {
    (latest.memory.*side).floor = (status.memory.*side).floor;
    (latest.memory.*side).planned = (status.memory.*side).planned;
  }
  latest.memory.gpu = status.memory.gpu;
  status = std::move(latest);
}

}  // namespace

Scheduler::Scheduler(JobStore& store, Workers& workers, MediaRoot root, Budget budget,
                     SchedulerOptions options)
    : store_(store),
      workers_(workers),
      root_(std::move(root)),
      budget_(std::move(budget)),
      options_(std::move(options)) {}

Result<std::unique_ptr<Scheduler>> Scheduler::start(JobStore& store, Workers& workers, MediaRoot root,
                                                    Budget budget, SchedulerOptions options) {
  Result<std::vector<Record>> unfinished = store.unfinished();
  if (!unfinished) {
    return fail(unfinished.error());
  }
  std::unique_ptr<Scheduler> self{
      new Scheduler{store, workers, std::move(root), std::move(budget), std::move(options)}};
  const std::scoped_lock lock{self->mutex_};
  for (Record& record : *unfinished) {
    auto outputs = self->root_.outputs_of(record.request);
    const auto entry = self->entries_.insert(self->entries_.end(), {std::move(record), std::move(outputs)});
    if (entry->record.state == State::running) {
      self->count_crash_locked(entry->record,
                               fail(errc::worker_crashed, "the service died while the job ran").value());
      self->commit_locked(entry);
    }
  }
  self->dispatch_locked();
  self->tender_ = std::jthread{&Scheduler::tend, self.get()};
  return self;
}

Scheduler::~Scheduler() {
  close();
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return running_ == 0; });
}

void Scheduler::close() {
  closing_.request_stop();
  const std::scoped_lock lock{mutex_};
  for (Entry& entry : entries_) {
    entry.stop.request_stop();
  }
}

Result<> Scheduler::check(const Job& job) const {
  if (closing_.stop_requested()) {
    return closed();
  }
  // A path that escapes is the graver fault, so it is named before a wrong extension.
  return root_.confine(job).and_then([&] { return validate(job); });
}

Error Scheduler::explain(Error error) const {
  return error.is(errc::cancelled) && closing_.stop_requested() ? closed().value() : std::move(error);
}

Result<std::string> Scheduler::plan(const Job& job) {
  return check(job)
      .and_then([&] { return workers_.plan(job, budget_.limits(), closing_.get_token()); })
      .map_error([&](Error error) { return explain(std::move(error)); });
}

Result<std::vector<Device>> Scheduler::devices() {
  const std::scoped_lock lock{devices_mutex_};
  if (!devices_) {
    Result<std::vector<Device>> found = workers_.devices(closing_.get_token());
    if (!found) {
      return fail(explain(found.error()));
    }
    devices_ = std::move(*found);
  }
  return *devices_;
}

Result<Record> Scheduler::submit(const Job& job) {
  Result<Status> admitted =
      check(job).and_then([&] { return workers_.admit(job, budget_.limits(), closing_.get_token()); });
  if (!admitted) {
    return fail(explain(admitted.error()));
  }
  Entry entry{Record::create(job), root_.outputs_of(job)};
  entry.record.status = std::move(*admitted);
  const std::string id = entry.record.id;

  const std::scoped_lock lock{mutex_};
  if (Result<> accepted =
          check_conflicts_locked(entry.outputs).and_then([&] { return store_.insert(entry.record); });
      !accepted) {
    return fail(accepted.error());
  }
  if (options_.on_change) {
    options_.on_change(entry.record);
  }
  entries_.push_back(std::move(entry));
  dispatch_locked();
  const auto found = find_locked(id);
  return found == entries_.end() ? store_.get(id) : describe_locked(found);
}

Result<> Scheduler::check_conflicts_locked(const std::vector<std::filesystem::path>& outputs) const {
  for (const Entry& other : entries_) {
    const auto shared = std::ranges::find_first_of(outputs, other.outputs);
    if (shared != outputs.end() && !is_final(other.record.state)) {
      return fail(errc::output_conflict,
                  fmt::format("job {}, which is {}, writes '{}' too", other.record.id,
                              name_of(other.record.state), shared->lexically_relative(root_.path()).native()),
                  pipeline::output_field("path", static_cast<std::size_t>(shared - outputs.begin())));
    }
  }
  return {};
}

Result<Record> Scheduler::get(const std::string& id) {
  {
    const std::scoped_lock lock{mutex_};
    if (const auto entry = find_locked(id); entry != entries_.end()) {
      return describe_locked(entry);
    }
  }
  return store_.get(id);
}

Result<Page> Scheduler::list(const Query& query) {
  const std::scoped_lock lock{mutex_};
  Result<Page> page = store_.list(query);
  if (page) {
    for (Record& record : page->jobs) {
      if (const auto entry = is_final(record.state) ? entries_.end() : find_locked(record.id);
          entry != entries_.end()) {
        record = describe_locked(entry);
      }
    }
  }
  return page;
}

Result<Record> Scheduler::cancel(const std::string& id) {
  {
    std::unique_lock lock{mutex_};
    const auto in_state = [&](State state) {
      const auto entry = find_locked(id);
      return entry != entries_.end() && entry->record.state == state;
    };
    const auto entry = find_locked(id);
    if (in_state(State::queued)) {
      entry->record.finish(cancelled());
      commit_locked(entry);
      dispatch_locked();
    } else if (in_state(State::running)) {
      entry->cancel_requested = true;
      entry->stop.request_stop();
      changed_.wait_for(lock, cancel_wait, [&] { return !in_state(State::running); });
    }
  }
  Result<Record> record = get(id);
  if (record && (record->state == State::succeeded || record->state == State::failed)) {
    return fail(errc::job_finished, fmt::format("job {} has already {}", id, name_of(record->state)));
  }
  return record;
}

Scheduler::Entries::iterator Scheduler::find_locked(const std::string& id) {
  return std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.record.id == id; });
}

Record Scheduler::describe_locked(Entries::const_iterator entry) const {
  Record record = entry->record;
  if (record.state == State::queued) {
    const auto ahead = std::count_if(entries_.begin(), entry,
                                     [](const Entry& other) { return other.record.state == State::queued; });
    record.waiting = entry->blocked.value_or(
        Waiting{Waiting::Reason::earlier_jobs,
                fmt::format("{} queued {} ahead of it", ahead, ahead == 1 ? "job is" : "jobs are")});
  }
  return record;
}

/// A job that is passed while it waits for its GPU cannot starve: no later job gets that GPU, it is the first
/// to be offered each free slot, and once it lacks host memory nothing passes it.
void Scheduler::dispatch_locked() {
  for (Entry& entry : entries_) {
    entry.blocked.reset();
  }
  std::set<Domain> full_gpus;
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    Record& record = entry->record;
    const std::optional<Domain>& gpu = record.status.memory.gpu;
    if (record.state != State::queued || (gpu && full_gpus.contains(*gpu))) {
      continue;
    }
    if (closing_.stop_requested()) {
      entry->blocked = Waiting{Waiting::Reason::job_slot, closed().value().message};
      return;
    }
    if (running_ >= options_.max_jobs) {
      entry->blocked =
          Waiting{Waiting::Reason::job_slot,
                  fmt::format("the service is running as many jobs as it may: {}", options_.max_jobs)};
      return;
    }
    // The limits may be lower than when the job was admitted.
    record.status.memory.trim_to(budget_.limits());
    Result<Reservation> reservation = budget_.reserve({"job " + record.id, record.status.memory.planned()});
    if (reservation) {
      record.start();
      entry->stop = {};
      ++running_;
      runs_.push_back(std::async(std::launch::async, &Scheduler::run, this, entry, std::move(*reservation)));
    } else if (reservation.error().is(errc::budget_busy)) {
      const Error& busy = reservation.error();
      entry->blocked = Waiting{Waiting::Reason::memory, busy.message, busy.shortfall};
      if (!gpu || !busy.shortfall || busy.shortfall->domain != gpu->name()) {
        return;
      }
      full_gpus.insert(*gpu);
      continue;
    } else {
      record.finish(fail(reservation.error()));
    }
    commit_locked(entry);
  }
}

void Scheduler::run(Entries::iterator entry, std::optional<Reservation> reservation) {
  std::unique_lock lock{mutex_};
  Job job = entry->record.request;
  // The worker plans afresh, and must not choose another GPU than the one that is charged.
  if (const std::optional<Domain>& gpu = entry->record.status.memory.gpu) {
    job.device = gpu->name();
  }
  const Limits limits{entry->record.status.memory.host.planned, entry->record.status.memory.device.planned};
  const std::stop_token stop = entry->stop.get_token();
  lock.unlock();

  // Links may have changed while the job was queued.
  const Result<> outcome = root_.confine(job).and_then([&] {
    return workers_.run(job, limits, stop, [&](const Status& latest) {
      const std::scoped_lock status_lock{mutex_};
      absorb(entry->record.status, latest);
    });
  });

  lock.lock();
  reservation.reset();
  --running_;
  settle_locked(*entry, outcome);
  commit_locked(entry);
  dispatch_locked();
  changed_.notify_all();
}

void Scheduler::settle_locked(Entry& entry, const Result<>& outcome) {
  Record& record = entry.record;
  if (outcome) {
    record.finish(outcome);
    return;
  }
  if (entry.cancel_requested) {
    record.finish(cancelled());
    return;
  }
  const Error& error = outcome.error();
  const bool interrupted = error.is(errc::cancelled) || error.is(errc::worker_crashed);
  if (interrupted && !closing_.stop_requested()) {
    // Nobody here cancelled it, so a worker that says so was told to stop from outside.
    count_crash_locked(record, error.is(errc::cancelled)
                                   ? fail(errc::worker_crashed, "the worker was stopped by a signal").value()
                                   : error);
  } else if (interrupted ||
             (error.shortfall && record.status.memory.grow(*error.shortfall, budget_.limits()))) {
    record.requeue();
  } else {
    record.finish(outcome);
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

void Scheduler::commit_locked(Entries::iterator entry) {
  if (options_.on_change) {
    options_.on_change(entry->record);
  }
  store_locked(entry);
}

void Scheduler::store_locked(Entries::iterator entry) {
  const Result<> stored = store_.update(entry->record);
  if (!stored && entry->stored && options_.on_fault) {
    options_.on_fault(stored.error());
  }
  entry->stored = stored.has_value();
  if (stored && is_final(entry->record.state)) {
    entries_.erase(entry);
  }
}

/// Does what no event prompts: joins ended runs, stores what could not be stored, and notices memory that
/// another user of the budget gave back.
void Scheduler::tend() {
  std::unique_lock lock{mutex_};
  for (bool last = false; !last;) {
    changed_.wait_for(lock, closing_.get_token(), tend_interval, [] { return false; });
    last = closing_.stop_requested();
    runs_.remove_if(
        [](const std::future<void>& run) { return run.wait_for(0s) == std::future_status::ready; });
    for (auto next = entries_.begin(); next != entries_.end();) {
      if (const auto entry = next++; !entry->stored) {
        store_locked(entry);
      }
    }
    dispatch_locked();
  }
}

}  // namespace tidepool::jobs
