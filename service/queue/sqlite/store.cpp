#include "service/queue/sqlite/store.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <random>

#include <fmt/format.h>

#include "service/queue/errors.h"
#include "service/queue/lock.h"
#include "service/queue/sqlite/list.h"
#include "service/queue/sqlite/schema.h"

namespace tidepool::store {
namespace {

/// Adds the event for a change of state, and makes a finished job's webhook call due. It must run before the
/// job's row changes.
std::string announce() {
  return fmt::format(R"(
    INSERT INTO events (type, time, job_id, job) SELECT 'job.' || :state, :now, :id, :reply
      WHERE :state IS NOT (SELECT state FROM jobs WHERE id = :id);
    DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - {};
    UPDATE webhooks SET state = 'pending', next_attempt_at = :now, event_id = (SELECT max(id) FROM events),
        event_type = 'job.' || :state, event_time = :now, event_job = :reply
      WHERE job_id = :id AND :finished_at IS NOT NULL;)",
                     jobs::events_kept);
}

std::string insert_job() {
  return R"(
    SELECT 'repeated' FROM jobs WHERE id = :id;
    SELECT 'idempotency_conflict', id FROM idempotency_keys JOIN jobs USING (sequence) WHERE key = :key;
    SELECT 'queue_full' WHERE (SELECT queued FROM counters) >= :max_queued;
    SELECT 'output_conflict', jobs.id, state, value ->> 2 FROM json_each(:paths) CROSS JOIN jobs
      ON sequence = (SELECT sequence FROM paths WHERE hash = value ->> 0 AND whole >= 1 - (value ->> 1)
                     ORDER BY whole, sequence LIMIT 1)
      ORDER BY sequence, 4 LIMIT 1;
    INSERT INTO webhooks (job_id, url, state) SELECT :id, :webhook, 'waiting' WHERE :webhook IS NOT NULL;)" +
         announce() + R"(
    INSERT INTO jobs (id, state, document, reply_version, created_at, finished_at, reply)
      VALUES (:id, :state, :document, :reply_version, :created_at, :finished_at, iif(:state = 'queued', NULL, :reply));
    INSERT INTO labels SELECT from_hex(value ->> 0), from_hex(value ->> 1), sequence FROM jobs, json_each(:labels)
      WHERE jobs.id = :id;
    INSERT INTO idempotency_keys SELECT sequence, :key, :request_hash FROM jobs WHERE id = :id AND :key IS NOT NULL;
    INSERT INTO tasks (id, sequence, rank, created_at, engine, host_floor, device_floor, gpu, integrated)
      SELECT id, sequence, :rank, created_at, :engine, :host_floor, :device_floor, :gpu, :integrated FROM jobs
      WHERE id = :id AND :state = 'queued';
    INSERT OR IGNORE INTO paths SELECT value ->> 0, value ->> 1, sequence FROM jobs, json_each(:paths)
      WHERE jobs.id = :id AND :state = 'queued';)";
}

std::string update_job() {
  return R"(
    SELECT 'lease_lost' WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE id = :id AND number = :number
      AND claim = :claim AND node IS :node AND (state = 'queued' OR NOT :only_if_queued));
    SELECT 'cancelled' FROM tasks WHERE id = :id AND number = :number AND cancelling AND :yields_to_cancel;)" +
         announce() + R"(
    UPDATE jobs SET state = :state, document = :document, reply_version = :reply_version,
      finished_at = :finished_at, reply = iif(:finished_at IS NULL, NULL, :reply) WHERE id = :id;
    DELETE FROM tasks WHERE id = :id AND :finished_at IS NOT NULL;
    DELETE FROM paths WHERE sequence = (SELECT sequence FROM jobs WHERE id = :id) AND :finished_at IS NOT NULL;
    UPDATE tasks SET state = :state, host_floor = :host_floor, device_floor = :device_floor, gpu = :gpu,
      integrated = :integrated, assessments = :assessments, node = iif(:state = 'running', node, NULL)
      WHERE id = :id AND number = :number;)";
}

/// Leases the task whose id and number `select` finds.
std::string lease_task(std::string_view select) {
  return fmt::format(R"(
    UPDATE tasks SET node = :node, claim = claim + 1, epoch = :epoch WHERE (id, number) = ({} LIMIT 1)
      RETURNING id, engine, host_floor, device_floor, gpu, integrated, assessments, number, state, sequence, rank,
        node, claim, cancelling, NULL, (SELECT document FROM jobs WHERE jobs.id = tasks.id),
        (SELECT url FROM webhooks WHERE job_id = tasks.id);)",
                     select);
}

/// A procedure's statements, for `Sqlite::run_until_rows`. postgres/procedures.sql describes each procedure.
/// Those that only a cluster needs have no statements here.
std::string_view sqlite_procedure(std::string_view name) {
  static const std::map<std::string_view, std::string> procedures{
      {"insert", insert_job()},
      {"update", update_job()},
      {"cancel_running", "UPDATE tasks SET cancelling = 1 WHERE id = :id AND state = 'running' RETURNING 1;"},
      {"remove", "SELECT 'job_not_found' WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE id = :id);" + announce() +
                     "DELETE FROM jobs WHERE id = :id;"},
      {"prune", R"(DELETE FROM jobs WHERE sequence IN (
         SELECT sequence FROM jobs WHERE finished_at < :before ORDER BY finished_at LIMIT :count) RETURNING 1;)"},
      // Setting the version, even to the same value, makes SQLite write a page.
      {"try_writing", fmt::format("PRAGMA user_version = {};", sqlite_schema_version)},
      {"link_secret", R"(
         CREATE TABLE IF NOT EXISTS link_secret (secret TEXT NOT NULL);
         SELECT secret FROM link_secret;
         INSERT INTO link_secret VALUES (:proposal) RETURNING secret;)"},
      {"front", "SELECT * FROM task_rows WHERE node IS NULL ORDER BY rank, sequence, number LIMIT :count;"},
      {"first_of_each_shape", R"(
         WITH RECURSIVE shapes (one) AS (
           SELECT min(shape) FROM tasks WHERE node IS NULL
           UNION ALL SELECT (SELECT min(shape) FROM tasks WHERE node IS NULL AND shape > one) FROM shapes
             WHERE one IS NOT NULL)
         SELECT task_rows.* FROM shapes CROSS JOIN task_rows ON (id, number) = (
           SELECT id, number FROM tasks WHERE node IS NULL AND shape = one ORDER BY rank, sequence, number LIMIT 1)
         ORDER BY rank, sequence, number;)"},
      {"claim",
       lease_task("SELECT t.id, number FROM json_each(:choices) CROSS JOIN tasks t"
                  " ON t.id = value ->> 0 AND number = value ->> 1 WHERE node IS NULL ORDER BY key")},
      {"take_over", lease_task("SELECT id, number FROM tasks WHERE node IS NOT NULL AND epoch IS NOT :epoch"
                               " ORDER BY rank, sequence")},
      {"note_attempt", R"(
         UPDATE webhooks SET state = :state, attempts = :attempts, last_error = :error, next_attempt_at = :next_at,
           event_job = iif(:state = 'pending', event_job, NULL) WHERE job_id = :id;
         DELETE FROM webhooks
           WHERE job_id = :id AND state != 'pending' AND NOT EXISTS (SELECT 1 FROM jobs WHERE id = :id);)"}};
  const auto found = procedures.find(name);
  return found == procedures.end() ? std::string_view{} : found->second;
}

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
