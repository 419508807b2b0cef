#include "service/queue/postgres/pool.h"

#include "service/queue/errors.h"

namespace tidepool::store {

Result<Rows> PostgresPool::query(const std::string& sql, const SqlValues& parameters,
                                 const Postgres::Deadline& deadline) {
  std::unique_lock lock{mutex_};
  if (!freed_.wait_until(lock, deadline.time, [&] { return free_ > 0; })) {
    return fail(errc::store_failed, "PostgreSQL: the server did not answer earlier calls in time");
  }
  --free_;
  std::optional<Postgres> connection;
  if (!idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();

  Result<Rows> rows = connection ? connection->query(sql, parameters, deadline) : Rows{};
  if (!connection || (!rows && connection->is_broken())) {
    rows = Postgres::open(url_, deadline).and_then([&](Postgres opened) {
      return connection.emplace(std::move(opened)).query(sql, parameters, deadline);
    });
  }
  // Any failure closes the connection, since a server that has become a standby refuses writes and stays
  // connected.
  if (!rows) {
    connection.reset();
  }

  lock.lock();
  ++free_;
  if (connection) {
    idle_.push_back(std::move(*connection));
  }
  freed_.notify_one();
  return rows;
}

}  // namespace tidepool::store
