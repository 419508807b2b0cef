#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "service/queue/database.h"

struct pg_conn;

namespace tidepool::store {

/// One PostgreSQL connection, for one thread at a time. Failures are `store_failed`. After a failure the
/// connection must not be used again.
class Postgres {
 public:
  using Clock = std::chrono::steady_clock;

  /// The newest schema that this program knows. Each connection states it, so that a newer schema can
  /// refuse this node.
  static constexpr int schema_version = 3;

  /// The time at which a call gives up, whatever the server and the network do. It does not cover looking up
  /// a host name, which only the resolver's own timeouts end.
  struct Deadline {
    Clock::time_point time = Clock::now() + std::chrono::seconds{5};
    std::stop_token stop;
  };

  /// The URL must have passed `printable_url`, since libpq's errors quote what it cannot read.
  [[nodiscard]] static Result<Postgres> open(const std::string& url, const Deadline& deadline);

  /// Runs statements that have no parameters, as one transaction that needs no further message to end.
  [[nodiscard]] Result<Rows> script(const std::string& sql, const Deadline& deadline);
  /// Runs one statement. A `bytea` comes back as its bytes, and a `boolean` as `t` or `f`. With `prepare`,
  /// the server parses the statement once for the connection's life, so set it only for a fixed set of
  /// statements.
  [[nodiscard]] Result<Rows> query(const std::string& sql, const SqlValues& parameters,
                                   const Deadline& deadline, bool prepare = false);
  /// Waits for notifications, and returns their payloads.
  [[nodiscard]] Result<std::vector<std::string>> notifications(const std::stop_token& stop);

  /// Whether the last failure was caused by losing the connection.
  [[nodiscard]] bool is_broken() const;

 private:
  struct Finish {
    void operator()(pg_conn* connection) const;
  };

  [[nodiscard]] Result<> wait(short events, const Deadline& deadline) const;
  /// Returns the name of the statement, which is prepared at its first use.
  [[nodiscard]] Result<std::string> prepared(const std::string& sql, const Deadline& deadline);
  [[nodiscard]] Result<> exchange(const Deadline& deadline);
  [[nodiscard]] Result<Rows> reply(const Deadline& deadline);
  [[nodiscard]] tl::unexpected<Error> last_error() const;

  std::unique_ptr<pg_conn, Finish> connection_;
  /// The name of each prepared statement, by its text.
  std::map<std::string, std::string> prepared_;
};

/// Up to `size` connections, made when they are needed. Thread-safe.
class PostgresPool {
 public:
  PostgresPool(std::string url, std::size_t size) : url_(std::move(url)), free_(size) {}

  /// The deadline covers the wait for a connection, connecting and the statement. If an idle connection
  /// turns out to be broken, the statement is sent again on a new one, so it must be safe to repeat.
  [[nodiscard]] Result<Rows> query(const std::string& sql, const SqlValues& parameters,
                                   const Postgres::Deadline& deadline = {}, bool prepare = false);

 private:
  const std::string url_;
  std::mutex mutex_;
  std::condition_variable freed_;
  /// How many more calls may be under way.
  std::size_t free_;
  std::vector<Postgres> idle_;
};

}  // namespace tidepool::store
