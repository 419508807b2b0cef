// The part of the scheduler that keeps the store in step, and does what no event prompts.
#include <algorithm>

#include "service/jobs/scheduler.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;

constexpr auto tend_interval = 1000ms;
/// Other processes release memory without telling the scheduler.
constexpr auto memory_poll_interval = 100ms;
/// Few enough that no write waits long for them to go.
constexpr std::size_t pruned_at_once = 500;

}  // namespace

void Scheduler::commit_locked(Entries::iterator entry) {
  const Record changed = entry->record;
  store_locked(entry);
  if (options_.on_change) {
    options_.on_change(changed);
  }
}

void Scheduler::store_locked(Entries::iterator entry) {
  entry->stored = written_locked(store_.update(entry->record)).has_value();
  if (entry->stored && is_final(entry->record.state)) {
    board_.take_down(entry->record.id);
    entries_.erase(entry);
  } else {
    board_.post(entry->record);
  }
}

Result<> Scheduler::written_locked(Result<> outcome) {
  if (!outcome && !std::exchange(store_fault_, outcome.error())) {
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
