// The part of the scheduler that keeps the store in step, and does what no event prompts.
#include <algorithm>

#include "service/node/scheduler.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;

constexpr auto tend_interval = 1000ms;
/// Other processes release memory without telling the scheduler.
constexpr auto memory_poll_interval = 100ms;
/// Few enough that no write waits long for them to go.
constexpr std::size_t pruned_at_once = 500;

/// As against a shared store's answer that the job has taken another turn.
bool is_fault(const Error& error) { return !error.is(errc::lease_lost) && !error.is(errc::cancelled); }

}  // namespace

void Scheduler::commit_locked(Entries::iterator entry) { store_locked(entry, options_.on_change); }

void Scheduler::store_locked(Entries::iterator entry, const std::function<void(const Record&)>& announce) {
  const State intended = entry->record.state;
  const Result<> written = write_locked(entry->record);
  const bool overruled = entry->record.state != intended;
  const bool lost = !written && written.error().is(errc::lease_lost);
  entry->stored = written || !is_fault(written.error());
  const Record record = entry->record;
  if (lost) {
    entry->stop.request_stop();
  }
  const bool leaves =
      is_final(record.state) || (record.state == State::queued && options_.sharing != nullptr);
  if (entry->stored && leaves) {
    board_.take_down(record.id);
    entries_.erase(entry);
    changed_.notify_all();
  } else {
    board_.post(record);
  }
  if (const auto& tell = overruled ? options_.on_change : announce; tell && !lost) {
    tell(record);
  }
}

Result<> Scheduler::write_locked(Record& record) {
  return written_locked(options_.sharing != nullptr ? options_.sharing->write(record)
                                                    : store_.update(record));
}

Result<> Scheduler::written_locked(Result<> outcome) {
  if (!outcome && is_fault(outcome.error()) && !std::exchange(store_fault_, outcome.error())) {
    if (options_.on_fault) {
      options_.on_fault(outcome.error());
    }
    post_obstacle_locked();
    // Other processes should not wait behind jobs that cannot start.
    leave_line_locked();
  }
  return outcome;
}

void Scheduler::recover_store_locked() {
  for (auto next = entries_.begin(); next != entries_.end();) {
    if (const auto entry = next++; !entry->stored) {
      store_locked(entry);
    }
  }
  if (std::ranges::all_of(entries_, &Entry::stored) && store_.try_writing()) {
    store_fault_.reset();
    post_obstacle_locked();
  }
}

void Scheduler::post_obstacle_locked() {
  board_.post_obstacle(draining_ ? shutting_down() : store_fault_ ? store_fault_ : root_fault_);
}

Result<> Scheduler::check_root() {
  Result<> there = root_.check();
  const std::scoped_lock lock{mutex_};
  if (!there && !root_fault_) {
    leave_line_locked();
    if (options_.on_fault) {
      options_.on_fault(there.error());
    }
  }
  root_fault_ = there ? std::nullopt : std::optional{there.error()};
  post_obstacle_locked();
  return there;
}

void Scheduler::prune() {
  if (options_.retention) {
    // A store that cannot be written is reported by the writes that matter.
    (void)store_.prune(now() - *options_.retention, pruned_at_once);
  }
}

/// Joins ended tasks, stores what could not be stored, notices what other users of the budget did, and lets
/// old jobs go.
void Scheduler::tend() {
  std::unique_lock lock{mutex_};
  while (!closing_.stop_requested()) {
    changed_.wait_for(lock, closing_.get_token(), tend_interval - memory_poll_interval,
                      [&] { return polling_; });
    changed_.wait_for(lock, closing_.get_token(), memory_poll_interval, [] { return false; });
    tasks_.remove_if(
        [](const std::future<void>& task) { return task.wait_for(0s) == std::future_status::ready; });
    if (store_fault_) {
      recover_store_locked();
    }
    dispatch_locked();
    // Only then, since a mount that hangs would hold this thread.
    const bool root_is_gone = root_fault_.has_value();
    lock.unlock();
    prune();
    if (root_is_gone) {
      (void)check_root();
    }
    lock.lock();
  }
}

}  // namespace tidepool::jobs
