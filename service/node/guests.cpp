// The part of the scheduler that takes the jobs which its node has claimed.
#include "service/node/scheduler.h"

namespace tidepool::jobs {

bool Scheduler::take(Record record, const Limits& limits, std::chrono::milliseconds patience) {
  const std::string id = record.id;
  const std::uint32_t attempts = record.attempts;
  std::unique_lock lock{mutex_};
  board_.post(entries_.emplace_back(Entry{.record = std::move(record), .fitted_to = limits}).record);
  dispatch_locked();
  changed_.wait_for(lock, patience, [&] { return !in_state_locked(id, State::queued) || draining_; });
  const auto entry = find_locked(id);
  if (entry == entries_.end() || entry->record.attempts > attempts || entry->record.state != State::queued) {
    return true;
  }
  entry->leave_line();
  store_locked(entry);
  return false;
}

void Scheduler::confirm(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  if (const auto entry = find_locked(id); entry != entries_.end()) {
    store_locked(entry);
  }
}

}  // namespace tidepool::jobs
