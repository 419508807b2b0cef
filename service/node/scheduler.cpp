// The part of the scheduler that answers clients. dispatch.cpp starts jobs, runs.cpp sees their runs through,
// upkeep.cpp keeps the store in step, and guests.cpp takes the jobs that a node has claimed.
#include "service/node/scheduler.h"

#include <algorithm>

#include "service/pipeline/storage/places.h"
#include "service/queue/errors.h"

namespace tidepool::jobs {

Scheduler::Scheduler(JobStore& store, Workers& workers, MediaRoot root, Budget budget,
                     SchedulerOptions options)
    : store_(store),
      workers_(workers),
      root_(std::move(root)),
      budget_(std::move(budget)),
      options_(std::move(options)),
      planner_(workers_, root_, budget_, options_.probe_cost,
               {.is_open = [this] { return check_open(); },
                .on_release =
                    [this] {
                      const std::scoped_lock lock{mutex_};
                      dispatch_locked();
                    },
                .closing = closing_.get_token()}),
      board_(store_, budget_) {}

Result<std::unique_ptr<Scheduler>> Scheduler::start(JobStore& store, Workers& workers, MediaRoot root,
                                                    Budget budget, SchedulerOptions options) {
  Result<std::vector<Record>> unfinished =
      options.sharing == nullptr ? store.unfinished() : std::vector<Record>{};
  if (!unfinished) {
    return fail(unfinished.error());
  }
  std::unique_ptr<Scheduler> self{
      new Scheduler{store, workers, std::move(root), std::move(budget), std::move(options)}};
  const std::scoped_lock lock{self->mutex_};
  for (Record& record : *unfinished) {
    self->resume_locked(std::move(record));
  }
  self->dispatch_locked();
  self->tender_ = std::jthread{&Scheduler::tend, self.get()};
  return self;
}

Scheduler::~Scheduler() {
  close();
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return running_ == 0; });
  if (store_fault_) {
    recover_store_locked();
  }
}

void Scheduler::drain() {
  std::unique_lock lock{mutex_};
  stop_starting_locked();
  changed_.wait_for(lock, options_.drain_timeout, [&] { return running_ == 0; });
  lock.unlock();
  close();
  lock.lock();
  changed_.wait(lock, [&] { return running_ == 0; });
}

void Scheduler::close() {
  closing_.request_stop();
  const std::scoped_lock lock{mutex_};
  stop_starting_locked();
  for (Entry& entry : entries_) {
    entry.stop.request_stop();
  }
}

void Scheduler::stop_starting_locked() {
  draining_ = true;
  post_obstacle_locked();
  leave_line_locked();
}

void Scheduler::leave_line_locked() {
  for (Entry& entry : entries_) {
    if (entry.record.state == State::queued) {
      entry.leave_line();
    }
  }
}

Result<> Scheduler::check_open() {
  if (const std::optional<Error> obstacle = board_.obstacle();
      obstacle && obstacle->is(errc::shutting_down)) {
    return fail(*obstacle);
  }
  return check_root();
}

Result<Accepted> Scheduler::submit(const Submission& submission, const std::optional<Idempotency>& key) {
  const Job& job = submission.job;
  const Limits limits = budget_.limits();
  std::unique_lock lock{mutex_};
  const Result<> room = check_queue_locked();
  lock.unlock();
  Result<Status> admitted = room.and_then([&] { return planner_.check(job); }).and_then([&] {
    // If running jobs leave no room to read a large header, the job is planned when its turn comes.
    return planner_.admit(job, limits).or_else([](Error error) {
      return error.is(errc::budget_busy) ? Result<Status>{Status{}} : fail(std::move(error));
    });
  });
  auto outputs = admitted ? root_.outputs_of(job) : std::vector<std::filesystem::path>{};

  lock.lock();
  // A request with the same key may have won meanwhile, and may be why this one was refused.
  if (Result<std::optional<Record>> earlier = key ? board_.recall(*key) : std::nullopt;
      !earlier || *earlier) {
    return std::move(earlier).map(
        [](std::optional<Record> record) { return Accepted{std::move(*record), true}; });
  }
  if (!admitted) {
    const BudgetSnapshot budget = budget_.snapshot();
    return fail(with_limit_setter(with_holders(admitted.error(), budget), budget, budget_.stated_limits()));
  }
  // Made under the lock, so that the store's order is that of the times.
  Entry entry{.record = Record::submitted(submission), .outputs = std::move(outputs), .fitted_to = limits};
  entry.record.status = std::move(*admitted);
  return accept_locked(std::move(entry), key);
}

Result<Accepted> Scheduler::accept_locked(Entry entry, const std::optional<Idempotency>& key) {
  return check_queue_locked()
      .and_then([&] { return check_conflicts_locked(entry.outputs); })
      .and_then([&] { return written_locked(store_.insert(entry.record, key)); })
      .map([&] {
        const Record& record = entries_.emplace_back(std::move(entry)).record;
        board_.post(record);
        if (options_.on_change) {
          options_.on_change(record);
        }
        dispatch_locked();
        // The job is stored, so nothing that goes wrong now may be taken for a refusal.
        return Accepted{board_.get(record.id).value_or(record)};
      });
}

Result<> Scheduler::check_queue_locked() const {
  return entries_.size() - running_ < options_.max_queued ? Result<>{}
                                                          : fail(queue_full(options_.max_queued));
}

Result<> Scheduler::check_conflicts_locked(const std::vector<std::filesystem::path>& outputs) const {
  for (const Entry& other : entries_) {
    const auto shared = std::ranges::find_first_of(outputs, other.outputs, pipeline::clash);
    if (shared != outputs.end() && !is_final(other.record.state)) {
      return fail(output_conflict(static_cast<std::size_t>(shared - outputs.begin()), root_.name_of(*shared),
                                  other.record.id, name_of(other.record.state)));
    }
  }
  return {};
}

Result<> Scheduler::stop(const std::string& id, std::chrono::milliseconds patience) {
  std::unique_lock lock{mutex_};
  const auto entry = find_locked(id);
  if (in_state_locked(id, State::queued)) {
    entry->leave_line();
    entry->record.cancel();
    commit_locked(entry);
    dispatch_locked();
    changed_.notify_all();
  } else if (in_state_locked(id, State::running)) {
    entry->stop.request_stop();
    if (!std::exchange(entry->record.cancelling, true)) {
      store_locked(entry);
    }
    changed_.wait_for(lock, patience, [&] { return !in_state_locked(id, State::running); });
  }
  return {};
}

Result<> Scheduler::remove(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  if (const auto entry = find_locked(id); entry != entries_.end() && is_final(entry->record.state)) {
    store_locked(entry);
    if (find_locked(id) != entries_.end()) {
      return fail(*store_fault_);
    }
  }
  return store_.remove(id);
}

Result<> Scheduler::change_limits(const LimitChange& change) {
  const std::scoped_lock lock{mutex_};
  return change(budget_.stated_limits()).map([&](const StatedLimits& limits) {
    budget_.state_limits(limits);
    dispatch_locked();
  });
}

bool Scheduler::in_state_locked(const std::string& id, State state) {
  const auto entry = find_locked(id);
  return entry != entries_.end() && entry->record.state == state;
}

Scheduler::Entries::iterator Scheduler::find_locked(const std::string& id) {
  return std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.record.id == id; });
}

}  // namespace tidepool::jobs
