#include "service/node/board.h"

#include <algorithm>

#include "service/queue/errors.h"

namespace tidepool::jobs {
namespace {

Waiting::Reason reason_for(const Error& obstacle) {
  if (obstacle.is(errc::media_root_unavailable)) {
    return Waiting::Reason::media_root;
  }
  return obstacle.is(errc::store_failed) ? Waiting::Reason::store : Waiting::Reason::job_slot;
}

}  // namespace

Result<Record> Board::get(const std::string& id) const {
  Result<Record> stored = store_.get(id);
  if (!stored || is_final(stored->state)) {
    return stored;
  }
  std::optional<BudgetSnapshot> budget;
  std::optional<Record> latest = find(id, budget);
  if (!latest) {
    return store_.get(id);  // It has just ended, or just arrived.
  }
  // The store is ahead for a moment when a job starts, and its event may already be out.
  return stored->attempts > latest->attempts ? std::move(*stored) : std::move(*latest);
}

Result<Page> Board::list(const Query& query) const {
  return store_.list(query).map([&](Page page) {
    std::optional<BudgetSnapshot> budget;
    return refreshed(std::move(page), query, [&](const Page::Item& item) {
      std::optional<Record> latest = find(item.id, budget);
      return latest && latest->state == item.state ? Result<Record>{std::move(*latest)} : get(item.id);
    });
  });
}

std::optional<Record> Board::posted(const std::string& id) const {
  const std::scoped_lock lock{mutex_};
  const auto found = notices_.find(id);
  return found == notices_.end() ? std::nullopt : std::optional{found->second.record};
}

std::optional<Record> Board::find(const std::string& id, std::optional<BudgetSnapshot>& budget) const {
  std::unique_lock lock{mutex_};
  const auto found = notices_.find(id);
  if (found == notices_.end()) {
    return std::nullopt;
  }
  Notice notice = found->second;
  const std::optional<Error> obstacle = obstacle_;
  lock.unlock();

  Record& record = notice.record;
  if (const std::optional<Error>& why = record.status.waits_for) {
    record.waiting = Waiting::for_memory(*why);
  } else if (record.state == State::queued && obstacle) {
    record.waiting = Waiting{reason_for(*obstacle), obstacle->message};
  } else if (record.state == State::queued) {
    if (!budget) {
      budget = budget_.snapshot();
    }
    record.waiting = explain_wait(id, notice.hold, *budget);
  }
  return std::move(record);
}

std::vector<std::string> Board::running() const {
  const std::scoped_lock lock{mutex_};
  std::vector<std::string> ids;
  for (const auto& [id, notice] : notices_) {
    if (notice.record.state == State::running) {
      ids.push_back(id);
    }
  }
  return ids;
}

Census Board::census() const {
  const std::scoped_lock lock{mutex_};
  Census census;
  for (const auto& [id, notice] : notices_) {
    const Record& record = notice.record;
    if (record.state == State::running) {
      ++census.running;
      census.observed = census.observed + record.status.observed;
    } else if (record.state == State::queued) {
      ++census.queued;
      ++census.waiting[obstacle_ ? reason_for(*obstacle_) : notice.hold.reason];
      census.queued_floors = census.queued_floors + record.status.memory.floor();
      census.oldest_queued = std::min(record.created_at, census.oldest_queued.value_or(Time::max()));
    }
  }
  return census;
}

Demand Board::observed(const std::string& id) const {
  const std::scoped_lock lock{mutex_};
  const auto found = notices_.find(id);
  return found == notices_.end() ? Demand{} : found->second.record.status.observed;
}

std::optional<Error> Board::obstacle() const {
  const std::scoped_lock lock{mutex_};
  return obstacle_;
}

void Board::post(const Record& record) {
  const std::scoped_lock lock{mutex_};
  notices_[record.id].record = record;
}

void Board::post(const std::string& id, Hold hold) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = notices_.find(id); found != notices_.end()) {
    found->second.hold = std::move(hold);
  }
}

void Board::take_down(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  notices_.erase(id);
}

void Board::post_obstacle(std::optional<Error> obstacle) {
  const std::scoped_lock lock{mutex_};
  obstacle_ = std::move(obstacle);
}

}  // namespace tidepool::jobs
