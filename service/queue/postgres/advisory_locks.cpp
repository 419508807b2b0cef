#include "service/queue/postgres/advisory_locks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/queue/errors.h"
#include "service/queue/rows.h"

namespace tidepool::store {

Result<std::optional<LockGeneration>> AdvisoryLocks::try_lock(const std::vector<std::int64_t>& keys,
                                                              bool exclusive) {
  const Postgres::Deadline deadline;
  const std::scoped_lock lock{mutex_};
  const bool was_open = session_.has_value();
  auto taken = call_locked("pg_try_advisory_lock", keys, exclusive, deadline);
  if (!taken && was_open) {
    // The server may have restarted while the session was idle.
    taken = call_locked("pg_try_advisory_lock", keys, exclusive, deadline);
  }
  return taken.and_then([&](const std::vector<std::int64_t>& held) -> Result<std::optional<LockGeneration>> {
    if (held.size() == keys.size()) {
      return generation_;
    }
    return call_locked("pg_advisory_unlock", held, exclusive, deadline).map([](const auto& /*freed*/) {
      return std::optional<LockGeneration>{};
    });
  });
}

Result<> AdvisoryLocks::confirm(LockGeneration generation) {
  const Postgres::Deadline deadline;
  const std::scoped_lock lock{mutex_};
  // A call for no keys shows whether the server still has the session.
  if (generation == generation_ && call_locked("pg_try_advisory_lock", {}, false, deadline)) {
    return {};
  }
  return fail(errc::store_failed,
              "PostgreSQL: the connection that held this request's locks on files was lost");
}

void AdvisoryLocks::unlock(const std::vector<std::int64_t>& keys, bool exclusive, LockGeneration generation) {
  const Postgres::Deadline deadline;
  const std::scoped_lock lock{mutex_};
  if (generation == generation_) {
    (void)call_locked("pg_advisory_unlock", keys, exclusive, deadline);
  }
}

Result<std::vector<std::int64_t>> AdvisoryLocks::call_locked(std::string_view function,
                                                             const std::vector<std::int64_t>& keys,
                                                             bool exclusive,
                                                             const Postgres::Deadline& deadline) {
  if (Postgres::Clock::now() >= deadline.time) {
    end_session_locked();
    return fail(errc::store_failed, "PostgreSQL: the server did not answer in time");
  }
  if (!session_) {
    Result<Postgres> opened = Postgres::open(url_, deadline);
    if (!opened) {
      return fail(opened.error());
    }
    session_ = std::move(*opened);
  }
  // Advisory locks belong to the whole database, whose other schemas may hold other clusters.
  Result<Rows> rows = session_->script(
      fmt::format(
          "SELECT key FROM unnest('{{{}}}'::bigint[]) key WHERE {}{}(key # hashtext(current_schema()))",
          fmt::join(keys, ","), function, exclusive ? "" : "_shared"),
      deadline);
  if (!rows) {
    end_session_locked();
  }
  return each<std::int64_t>(std::move(rows), [](const Row& row) { return integer_of(row[0]); });
}

void AdvisoryLocks::end_session_locked() {
  session_.reset();
  ++generation_;
}

}  // namespace tidepool::store
