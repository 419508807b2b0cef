#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "service/queue/database.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tidepool::store {

/// One SQLite connection, for one thread at a time. Failures are `store_failed`.
class Sqlite {
 public:
  /// If it creates the file, only this user can read it.
  [[nodiscard]] static Result<Sqlite> open(const std::filesystem::path& file);

  /// Runs statements that have no parameters.
  [[nodiscard]] Result<> script(const std::string& sql);
  /// Runs one statement to its end, or until its rows add up to `enough` bytes.
  [[nodiscard]] Result<Rows> query(std::string_view sql, const SqlValues& values = {},
                                   Bytes enough = Bytes::overflow());
  /// Runs statements in turn until one returns rows, and returns those. A parameter is written `:name`, and
  /// is NULL unless `arguments` has it.
  [[nodiscard]] Result<Rows> run_until_rows(std::string_view statements, const SqlArguments& arguments);
  /// Commits what `work` does if it succeeds, and otherwise rolls it back.
  [[nodiscard]] Result<> transaction(const std::function<Result<>()>& work);

  /// Lets this connection's SQL call `function` as `name`.
  [[nodiscard]] Result<> define(const char* name, std::string (*function)(std::string_view));
  /// Moves the write-ahead log into the database and truncates it, which drops the old versions of rows. It
  /// gives up after a moment if a reader, such as a backup, needs the log; later writes then overwrite it.
  void empty_log();

 private:
  struct Disconnect {
    void operator()(sqlite3* connection) const;
  };

  [[nodiscard]] Result<Rows> rows_of(sqlite3_stmt* statement, Bytes enough);
  [[nodiscard]] tl::unexpected<Error> last_error() const;

  std::unique_ptr<sqlite3, Disconnect> connection_;
};

}  // namespace tidepool::store
