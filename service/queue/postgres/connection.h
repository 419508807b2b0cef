#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "service/queue/rows.h"

struct pg_conn;

namespace tidepool::store {

/// One PostgreSQL connection, for one thread at a time. Failures are `store_failed`, and after one it is not
/// to be used again.
class Postgres {
 public:
  using Clock = std::chrono::steady_clock;

  /// The newest schema that this program knows. Each session states it, and a newer schema refuses its
  /// claims.
  static constexpr int schema_version = 2;

  /// When a call gives up, whatever the server and the network do. Looking up a host's name is the exception:
  /// only the resolver's own limits end that.
  struct Deadline {
    Clock::time_point time = Clock::now() + std::chrono::seconds{5};
    std::stop_token stop;
  };

  /// An array, in the server's notation.
  struct Array {
    std::string literal;

    [[nodiscard]] static Array of_integers(const std::vector<std::int64_t>& items);
    [[nodiscard]] static Array of_texts(const std::vector<std::string>& items);
    [[nodiscard]] static Array of_bytes(const std::vector<std::string>& items);
  };

  /// The first is NULL. A string is for `text` or `bytea`, and an integer may be for a `boolean`.
  using Parameter = std::variant<std::monostate, std::int64_t, std::string, Array>;
  using Parameters = std::vector<Parameter>;

  /// The URL must have passed `printable_url`, since libpq's errors quote what it cannot read.
  [[nodiscard]] static Result<Postgres> open(const std::string& url, const Deadline& deadline);

  /// Runs statements that have no parameters, as one transaction that the server ends by itself.
  [[nodiscard]] Result<Rows> script(const std::string& sql, const Deadline& deadline);
  /// Runs one statement. A `bytea` comes back as its bytes, and a `boolean` as `t` or `f`.
  [[nodiscard]] Result<Rows> query(const std::string& sql, const Parameters& parameters,
                                   const Deadline& deadline);
  /// Waits for notifications, and returns their payloads.
  [[nodiscard]] Result<std::vector<std::string>> notifications(const std::stop_token& stop);

  /// Whether the last failure was the end of the connection.
  [[nodiscard]] bool is_broken() const;

 private:
  struct Close {
    void operator()(pg_conn* connection) const;
  };

  [[nodiscard]] Result<> wait(short events, const Deadline& deadline) const;
  [[nodiscard]] Result<> exchange(const Deadline& deadline);
  [[nodiscard]] Result<Rows> reply(const Deadline& deadline);
  [[nodiscard]] tl::unexpected<Error> last_error() const;

  std::unique_ptr<pg_conn, Close> connection_;
};

}  // namespace tidepool::store
