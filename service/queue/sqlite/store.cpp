#include "service/queue/sqlite/store.h"

#include <algorithm>
#include <mutex>
#include <random>

#include <fmt/format.h>

#include "service/queue/errors.h"
#include "service/queue/lock.h"
#include "service/queue/sqlite/list.h"
#include "service/queue/sqlite/procedures.h"
#include "service/queue/sqlite/schema.h"

namespace tidepool::store {
namespace {

std::string in_sqlite_dialect(std::string sql) {
  constexpr std::string_view prefix = "tidepool_";
  for (std::size_t at = sql.find(prefix); at != std::string::npos; at = sql.find(prefix, at)) {
    sql.erase(at, prefix.size());
  }
  std::ranges::replace(sql, '$', '?');
  return sql;
}

/// Has one connection for procedures, one for quick reads and one for scans, so that none waits for another.
class SqliteDatabase final : public Database {
 public:
  explicit SqliteDatabase(UniqueFd lock) : lock_(std::move(lock)) {}

  Result<> open(const std::filesystem::path& file) {
    const auto connect = [&](GuardedConnection& guarded) {
      return Sqlite::open(file).map([&](Sqlite opened) { guarded.connection = std::move(opened); });
    };
    return connect(writer_)
        .and_then([&] { return migrate(writer_.connection); })
        .and_then([&] { return connect(reader_); })
        .and_then([&] { return connect(scanner_); });
  }

  [[nodiscard]] bool is_shared() const override { return false; }

  Result<Rows> read(const std::string& sql, const SqlValues& values) override {
    const std::scoped_lock lock{reader_.mutex};
    return reader_.connection.query(in_sqlite_dialect(sql), values);
  }

  Result<Rows> scan(const std::string& sql, const SqlValues& values) override {
    const std::scoped_lock lock{scanner_.mutex};
    return scanner_.connection.query(in_sqlite_dialect(sql), values);
  }

  Result<RowPage> page(const jobs::JobQuery& query, std::int64_t before,
                       const std::string& columns) override {
    const std::scoped_lock lock{scanner_.mutex};
    return read_page(scanner_.connection, query, before, columns);
  }

  Result<Rows> call(std::string_view procedure, const SqlArguments& arguments) override {
    SqlArguments all = arguments;
    all.emplace_back("epoch", epoch_);
    Rows rows;
    const auto run = [&] {
      return writer_.connection.run_until_rows(sqlite_procedure(procedure), all).map([&](Rows found) {
        rows = std::move(found);
      });
    };
    const std::scoped_lock lock{writer_.mutex};
    return writer_.connection.transaction(run).map([&] { return std::move(rows); });
  }

  void erase_old_rows() override {
    const std::scoped_lock lock{writer_.mutex};
    writer_.connection.empty_log();
  }

 private:
  struct GuardedConnection {
    std::mutex mutex;
    Sqlite connection;
  };

  UniqueFd lock_;
  /// Identifies this opening of the database. Only one process can have it open, so the holder of a lease
  /// with another epoch is gone.
  const std::int64_t epoch_ = [] {
    std::random_device random;
    return std::uniform_int_distribution<std::int64_t>{}(random);
  }();
  GuardedConnection writer_;
  GuardedConnection reader_;
  GuardedConnection scanner_;
};

}  // namespace

Result<std::unique_ptr<Database>> open_sqlite_database(const std::filesystem::path& file) {
  // The lock is on a separate file, because closing any descriptor of the database would drop SQLite's locks.
  Result<UniqueFd> lock = lock_file(file.native() + "-lock", file);
  if (!lock) {
    return fail(lock.error());
  }
  auto database = std::make_unique<SqliteDatabase>(std::move(*lock));
  if (const Result<> opened = database->open(file); !opened) {
    return fail(errc::store_failed,
                fmt::format("cannot open '{}': {}", file.native(), opened.error().message));
  }
  return database;
}

Result<std::unique_ptr<jobs::JobQueue>> open_sqlite_store(const std::filesystem::path& file) {
  return open_sqlite_database(file).map([](std::unique_ptr<Database> database) {
    return std::make_unique<jobs::JobQueue>(std::move(database));
  });
}

}  // namespace tidepool::store
