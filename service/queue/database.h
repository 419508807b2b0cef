#pragma once

#include <functional>
#include <stop_token>
#include <variant>

#include "service/queue/membership.h"
#include "service/queue/query.h"

namespace tidepool::store {

/// The first alternative is NULL. A string may hold text or bytes, and an integer may stand for a boolean.
using SqlValue = std::variant<std::monostate, std::int64_t, std::string>;
using SqlValues = std::vector<SqlValue>;
/// The named arguments of a procedure. A list is passed as a JSON array of arrays, with bytes in hex.
using SqlArguments = std::vector<std::pair<std::string_view, SqlValue>>;

/// Each column is text, and NULL is an empty string.
using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

/// Counts the times that a node has lost its locks in the database.
using LockGeneration = std::uint64_t;

struct RowPage {
  /// Newest first.
  Rows rows;
  /// Empty on the last page.
  std::string next_cursor;
};

/// The part of the queue that differs between SQLite and PostgreSQL. `jobs::JobQueue` has the rest. Both
/// databases have the same tables, views and procedures.
///
/// Calls block, are thread-safe, and fail only with `store_failed`. Reads never wait for a write.
class Database {
 public:
  virtual ~Database() = default;

  /// Whether several nodes can use the database at once. One that is not shared lists no nodes, and its
  /// leases last until it is opened again.
  [[nodiscard]] virtual bool is_shared() const = 0;

  /// Runs a quick lookup. The SQL must suit both databases: parameters are written `$1`, and table names have
  /// the prefix `tidepool_`.
  [[nodiscard]] virtual Result<Rows> read(const std::string& sql, const SqlValues& values) = 0;
  /// Like `read`, for a query that may take long. Scans and pages share one connection, so that they cannot
  /// hold up a `read`.
  [[nodiscard]] virtual Result<Rows> scan(const std::string& sql, const SqlValues& values) = 0;
  /// Selects `columns` of `job_rows` for the jobs that pass `query` and arrived before the sequence number
  /// `before`. The first column must be `sequence`.
  [[nodiscard]] virtual Result<RowPage> page(const jobs::JobQuery& query, std::int64_t before,
                                             const std::string& columns) = 0;
  /// Runs a procedure as one transaction. postgres/procedures.sql describes each of them.
  [[nodiscard]] virtual Result<Rows> call(std::string_view procedure, const SqlArguments& arguments) = 0;

  /// Locks all of the keys against other nodes and returns their generation, or locks none. It does not wait
  /// for a holder. A node never conflicts with itself, and all its locks end if it loses the database.
  [[nodiscard]] virtual Result<std::optional<LockGeneration>> try_lock(
      const std::vector<std::int64_t>& /*keys*/, bool /*exclusive*/) {
    return LockGeneration{};
  }
  /// Fails unless the locks of that generation still hold.
  [[nodiscard]] virtual Result<> confirm_locks(LockGeneration /*generation*/) { return {}; }
  /// Does nothing if the locks of that generation have ended, since the keys may have a new holder by now.
  virtual void unlock(const std::vector<std::int64_t>& /*keys*/, bool /*exclusive*/,
                      LockGeneration /*generation*/) {}
  /// One row with the secret that links are signed with. The first call ever stores its `proposal`, in a
  /// table that it creates. Releases without links ignore that table, so it is no part of the schema's
  /// version.
  [[nodiscard]] virtual Result<Rows> link_secret(const std::string& proposal) {
    return call("link_secret", {{"proposal", proposal}});
  }

  /// Erases the old versions of rows from the disk, if the database can.
  virtual void erase_old_rows() {}
  /// Blocks and passes on signals until `stop`, if the database is shared. It reconnects by itself, and gives
  /// every signal each time that it connects.
  virtual void listen(const std::function<void(jobs::QueueSignal)>& /*on_signal*/,
                      const std::stop_token& /*stop*/) {}
};

/// Empty unless the whole text is an integer.
[[nodiscard]] std::optional<std::int64_t> to_integer(std::string_view text);
[[nodiscard]] SqlValue sql_time(const std::optional<jobs::Time>& time);
[[nodiscard]] tl::unexpected<Error> newer_schema(std::int64_t found, std::int64_t newest);

}  // namespace tidepool::store
