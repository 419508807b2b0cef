#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "service/queue/event.h"
#include "service/queue/record.h"

namespace tidepool::jobs {

/// A job must pass every filter that is given.
struct Query {
  /// Any of these.
  std::vector<State> states;
  /// All of these.
  std::vector<std::pair<std::string, std::string>> labels;
  /// At this time or later.
  std::optional<Time> created_after;
  std::optional<Time> created_before;
  /// `Page::next_cursor` of the page before; empty for the first.
  std::string cursor;
  std::size_t limit = 100;
};

/// A page ends with the job that takes it to this size.
inline constexpr Bytes largest_page = mib(4);

/// It may be short, or even empty, and not be the last.
struct Page {
  /// Decoding and printing a job again would take twenty times as long as reading it.
  struct Item {
    std::string id;
    State state = State::queued;
    /// As a reply shows it. `Board` sees to that for an unfinished job, and a store need not.
    std::string json;
  };

  /// The newest first.
  std::vector<Item> jobs;
  /// Empty on the last page.
  std::string next_cursor;
};

/// Where jobs outlast the service. A call that returns success has reached the disk, whole, with the event
/// and the delivery that it gives rise to; one that fails has changed nothing. Calls block, and are
/// thread-safe. Reads do not wait for writes. Any call may fail with `store_failed`.
class JobStore : public Outbox {
 public:
  /// The key must be new. It is kept for as long as the job, with only a hash of its request.
  [[nodiscard]] virtual Result<> insert(const Record& record, const std::optional<Idempotency>& key) = 0;
  /// Fails with `job_not_found`, or with `job_finished` when it would change a final state. It leaves a
  /// finished job, the labels and the webhook as they were inserted.
  [[nodiscard]] virtual Result<> update(const Record& record) = 0;
  /// Fails with `job_not_found` or `job_unfinished`.
  [[nodiscard]] virtual Result<> remove(const std::string& id) = 0;
  /// Removes up to `limit` jobs that finished before that time, with no events, and says how many.
  [[nodiscard]] virtual Result<std::size_t> prune(Time finished_before, std::size_t limit) = 0;
  /// Writes to the disk, and changes nothing.
  [[nodiscard]] virtual Result<> try_writing() = 0;

  /// Fails with `job_not_found`.
  [[nodiscard]] virtual Result<Record> get(const std::string& id) = 0;
  /// The id of the job that was inserted with this key. Fails with `idempotency_conflict` if that was for
  /// another request.
  [[nodiscard]] virtual Result<std::optional<std::string>> recall(const Idempotency& key) = 0;
  /// Fails with `invalid_query` for a cursor that it did not make.
  [[nodiscard]] virtual Result<Page> list(const Query& query) = 0;
  /// Queued and running jobs, in the order that they were inserted.
  [[nodiscard]] virtual Result<std::vector<Record>> unfinished() = 0;

  /// Of the newest `events_kept`, the first `limit` whose ids are above `after`.
  [[nodiscard]] virtual Result<std::vector<Event>> events(std::int64_t after, std::size_t limit) = 0;
  /// Zero before the first.
  [[nodiscard]] virtual Result<std::int64_t> last_event_id() = 0;
};

}  // namespace tidepool::jobs
