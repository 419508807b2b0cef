#pragma once

#include <condition_variable>
#include <mutex>

#include "service/queue/postgres/connection.h"

namespace tidepool::store {

/// Up to `size` connections, made when they are needed. Thread-safe.
class PostgresPool {
 public:
  PostgresPool(std::string url, std::size_t size) : url_(std::move(url)), free_(size) {}

  /// The deadline covers the wait for a connection, connecting and the statement. If an idle connection
  /// turns out to be broken, the statement is sent again on a new one, so it must be safe to repeat.
  [[nodiscard]] Result<Rows> query(const std::string& sql, const SqlValues& parameters,
                                   const Postgres::Deadline& deadline = {});

 private:
  const std::string url_;
  std::mutex mutex_;
  std::condition_variable freed_;
  /// How many more calls may be under way.
  std::size_t free_;
  std::vector<Postgres> idle_;
};

}  // namespace tidepool::store
