#include "service/store/sqlite.h"

#include <vector>

#include <fmt/core.h>
#include <sqlite3.h>

#include "service/jobs/errors.h"

namespace tidepool::store {
namespace {

constexpr int busy_timeout_ms = 5000;

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

int bind_parameter(sqlite3_stmt* statement, int index, const Sqlite::Parameter& parameter) {
  if (const auto* text = std::get_if<std::string_view>(&parameter)) {
    // A null pointer would bind NULL.
    return sqlite3_bind_text64(statement, index, text->empty() ? "" : text->data(), text->size(),
                               SQLITE_STATIC, SQLITE_UTF8);
  }
  return sqlite3_bind_int64(statement, index, std::get<std::int64_t>(parameter));
}

std::vector<std::string_view> columns_of(sqlite3_stmt* statement) {
  std::vector<std::string_view> columns;
  for (int i = 0; i < sqlite3_column_count(statement); ++i) {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, i));
    columns.emplace_back(text, sqlite3_column_bytes(statement, i));
  }
  return columns;
}

}  // namespace

void Sqlite::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }

Result<Sqlite> Sqlite::open(const std::filesystem::path& file) {
  Sqlite database;
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(file.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  database.connection_.reset(connection);  // There is one to close even after a failure.
  if (status != SQLITE_OK) {
    return database.last_error();
  }
  sqlite3_busy_timeout(connection, busy_timeout_ms);
  return database;
}

Result<> Sqlite::script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    return last_error();
  }
  return {};
}

Result<> Sqlite::query(std::string_view sql, std::initializer_list<Parameter> parameters,
                       const OnRow& on_row) {
  sqlite3_stmt* prepared = nullptr;
  int status =
      sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &prepared, nullptr);
  const Statement statement{prepared, sqlite3_finalize};
  int index = 0;
  for (const Parameter& parameter : parameters) {
    status = status == SQLITE_OK ? bind_parameter(prepared, ++index, parameter) : status;
  }
  if (status != SQLITE_OK) {
    return last_error();
  }
  while ((status = sqlite3_step(prepared)) == SQLITE_ROW) {
    if (Result<> taken = on_row ? on_row(columns_of(prepared)) : Result<>{}; !taken) {
      return taken;
    }
  }
  if (status != SQLITE_DONE) {
    return last_error();
  }
  return {};
}

tl::unexpected<Error> Sqlite::last_error() const {
  return fail(errc::store_failed, fmt::format("the job store failed: {}", sqlite3_errmsg(connection_.get())));
}

}  // namespace tidepool::store
