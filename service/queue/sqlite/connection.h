#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "service/queue/rows.h"

struct sqlite3;

namespace tidepool::store {

/// One SQLite connection, for one thread at a time. Failures are `store_failed`.
class Sqlite {
 public:
  /// The first is NULL.
  using Parameter = std::variant<std::monostate, std::int64_t, std::string_view>;
  using Parameters = std::vector<Parameter>;

  /// A file that it creates is for this user alone.
  [[nodiscard]] static Result<Sqlite> open(const std::filesystem::path& file);

  /// Runs statements that have no parameters.
  [[nodiscard]] Result<> script(const std::string& sql);
  /// These run one statement to its end, or until its rows have come to `enough`.
  [[nodiscard]] Result<Rows> query(std::string_view sql, const Parameters& parameters = {},
                                   Bytes enough = Bytes::overflow());
  [[nodiscard]] Result<> execute(std::string_view sql, const Parameters& parameters = {});
  /// Commits what `work` does if it succeeds, and otherwise none of it.
  [[nodiscard]] Result<> transaction(const std::function<Result<>()>& work);

  /// Lets this connection's SQL call `function` as `name`.
  [[nodiscard]] Result<> define(const char* name, std::string (*function)(std::string_view));
  /// Moves the write-ahead log into the database and truncates it, which drops the old versions of rows. It
  /// gives up after a moment if a reader, such as a backup, needs the log; later writes then overwrite it.
  void empty_log();

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
  };

  [[nodiscard]] tl::unexpected<Error> last_error() const;

  std::unique_ptr<sqlite3, Close> connection_;
};

}  // namespace tidepool::store
