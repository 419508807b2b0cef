#include "service/queue/sqlite/connection.h"

#include <fmt/format.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include "service/queue/errors.h"

namespace tidepool::store {
namespace {

constexpr int busy_timeout_ms = 5000;
constexpr int checkpoint_timeout_ms = 100;

using PreparedStatement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

int bind_parameter(sqlite3_stmt* statement, int index, const SqlValue& parameter) {
  if (const auto* text = std::get_if<std::string>(&parameter)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  const auto* number = std::get_if<std::int64_t>(&parameter);
  return number == nullptr ? sqlite3_bind_null(statement, index)
                           : sqlite3_bind_int64(statement, index, *number);
}

Row columns_of(sqlite3_stmt* statement) {
  Row columns;
  for (int i = 0; i < sqlite3_column_count(statement); ++i) {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, i));
    columns.emplace_back(text == nullptr ? "" : text, sqlite3_column_bytes(statement, i));
  }
  return columns;
}

void call_text_function(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const auto function = reinterpret_cast<std::string (*)(std::string_view)>(sqlite3_user_data(context));
  const auto* text = static_cast<const char*>(sqlite3_value_blob(arguments[0]));
  try {
    const std::string result = function({text, static_cast<std::size_t>(sqlite3_value_bytes(arguments[0]))});
    sqlite3_result_text64(context, result.data(), result.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  } catch (const std::exception& error) {
    sqlite3_result_error(context, error.what(), -1);
  }
}

}  // namespace

void Sqlite::Disconnect::operator()(sqlite3* connection) const { sqlite3_close(connection); }

Result<Sqlite> Sqlite::open(const std::filesystem::path& file) {
  // The file holds secrets, such as webhooks' URLs. SQLite gives its other files the same mode. If this call
  // fails, opening the database reports why.
  ::mknod(file.c_str(), S_IFREG | 0600, 0);
  Sqlite database;
  sqlite3* connection = nullptr;
  const int status =
      sqlite3_open_v2(file.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  database.connection_.reset(connection);  // A failed open also returns a handle to close.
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

Result<Rows> Sqlite::query(std::string_view sql, const SqlValues& values, Bytes enough) {
  sqlite3_stmt* prepared = nullptr;
  int status =
      sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &prepared, nullptr);
  const PreparedStatement statement{prepared, sqlite3_finalize};
  for (int i = 0; status == SQLITE_OK && i < std::ssize(values); ++i) {
    status = bind_parameter(prepared, i + 1, values[i]);
  }
  return status == SQLITE_OK ? rows_of(prepared, enough) : last_error();
}

Result<Rows> Sqlite::run_until_rows(std::string_view statements, const SqlArguments& arguments) {
  Result<Rows> rows;
  for (const char* next = statements.begin(); next != statements.end() && rows && rows->empty();) {
    sqlite3_stmt* prepared = nullptr;
    int status = sqlite3_prepare_v2(connection_.get(), next, static_cast<int>(statements.end() - next),
                                    &prepared, &next);
    const PreparedStatement statement{prepared, sqlite3_finalize};
    for (const auto& [name, value] : arguments) {
      const int index = sqlite3_bind_parameter_index(prepared, fmt::format(":{}", name).c_str());
      status = status == SQLITE_OK && index != 0 ? bind_parameter(prepared, index, value) : status;
    }
    rows = status == SQLITE_OK ? rows_of(prepared, Bytes::overflow()) : last_error();
  }
  return rows;
}

Result<Rows> Sqlite::rows_of(sqlite3_stmt* statement, Bytes enough) {
  Rows rows;
  for (Bytes size; size < enough;) {
    if (const int status = sqlite3_step(statement); status != SQLITE_ROW) {
      return status == SQLITE_DONE ? Result<Rows>{std::move(rows)} : last_error();
    }
    for (const std::string& column : rows.emplace_back(columns_of(statement))) {
      size += Bytes{column.size()};
    }
  }
  return rows;
}

Result<> Sqlite::transaction(const std::function<Result<>()>& work) {
  // This also ends a transaction that an exception would leave open.
  const std::unique_ptr<sqlite3, void (*)(sqlite3*)> roll_back{
      connection_.get(), [](sqlite3* connection) {
        if (sqlite3_get_autocommit(connection) == 0) {
          sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
        }
      }};
  if (int moved = 0;
      sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved) == SQLITE_OK &&
      moved != 0) {
    return fail(errc::store_failed,
                "the job store's file has been moved or removed; put it back, or restart");
  }
  return script("BEGIN IMMEDIATE").and_then(work).and_then([&] { return script("COMMIT"); });
}

Result<> Sqlite::define(const char* name, std::string (*function)(std::string_view)) {
  const int status =
      sqlite3_create_function(connection_.get(), name, 1, SQLITE_UTF8, reinterpret_cast<void*>(function),
                              call_text_function, nullptr, nullptr);
  return status == SQLITE_OK ? Result<>{} : last_error();
}

void Sqlite::empty_log() {
  sqlite3_busy_timeout(connection_.get(), checkpoint_timeout_ms);
  sqlite3_wal_checkpoint_v2(connection_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  sqlite3_busy_timeout(connection_.get(), busy_timeout_ms);
}

tl::unexpected<Error> Sqlite::last_error() const {
  sqlite3* connection = connection_.get();
  const int kind = sqlite3_errcode(connection);
  const int cause = kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN ? sqlite3_system_errno(connection) : 0;
  return fail(errc::store_failed,
              fmt::format("the job store failed: {}{}", sqlite3_errmsg(connection),
                          cause == 0 ? "" : ": " + std::generic_category().message(cause)));
}

}  // namespace tidepool::store
