#include "service/queue/postgres/store.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/common/sleep.h"
#include "service/queue/errors.h"
#include "service/queue/postgres/advisory_locks.h"
#include "service/queue/postgres/connection.h"
#include "service/queue/postgres/url.h"
#include "service/queue/postgres_sql.h"

namespace tidepool::store {
namespace {

using jobs::QueueSignal;

constexpr std::chrono::milliseconds reconnect_interval{500};

constexpr std::array<std::pair<std::string_view, QueueSignal>, 3> signal_payloads{
    {{"work", QueueSignal::work},
     {"heartbeat", QueueSignal::heartbeat},
     {"delivery", QueueSignal::delivery}}};

/// "Tidepool", as the key of an advisory lock.
constexpr std::int64_t migration_lock = 0x54696465706f6f6c;

static_assert(Postgres::schema_version == 3, "procedures.sql and upgrade.sql name the version");
static_assert(jobs::events_kept == 10'000, "procedures.sql has this figure");

Result<std::int64_t> version_of(Postgres& database) {
  const Result<Rows> found = database.script(
      "SELECT current_schema(), current_setting('server_encoding'), EXISTS (SELECT FROM pg_tables"
      " WHERE schemaname = current_schema() AND tablename = 'tidepool_schema')",
      {});
  if (!found) {
    return fail(found.error());
  }
  const Row& row = found->at(0);
  if (row[0].empty()) {
    return fail(errc::store_failed, "no schema on its search_path exists and may be used");
  }
  if (row[1] != "UTF8" && row[1] != "SQL_ASCII") {
    return fail(errc::store_failed, fmt::format("its encoding is {}, and must be UTF8", row[1]));
  }
  if (row[2] == "f") {
    return 0;
  }
  return database.script("SELECT max(version) FROM tidepool_schema", {}).map([](const Rows& rows) {
    return std::max<std::int64_t>(to_integer(rows.at(0)[0]).value_or(0), 0);
  });
}

/// Brings the connection's current schema up to date. Any number of nodes may do so at once.
Result<Rows> migrate_from(Postgres& database, std::int64_t version) {
  if (version >= Postgres::schema_version) {
    return version == Postgres::schema_version ? Result<Rows>{}
                                               : newer_schema(version, Postgres::schema_version);
  }
  const std::string tables =
      version == 0 ? std::string{tables_sql} + tasks_sql : std::string{tasks_sql} + upgrade_sql;
  return database.script(fmt::format(R"(
    SET LOCAL statement_timeout = '55s';
    SELECT pg_advisory_xact_lock({0});
    CREATE TABLE IF NOT EXISTS tidepool_schema (version integer PRIMARY KEY);
    DO $migration$ BEGIN
      IF NOT EXISTS (SELECT FROM tidepool_schema WHERE version >= {1}) THEN
        EXECUTE $sql${2}{3}$sql$;
        INSERT INTO tidepool_schema VALUES ({1});
      END IF;
    END $migration$)",
                                     migration_lock, Postgres::schema_version, tables, procedures_sql),
                         {Postgres::Clock::now() + std::chrono::minutes{1}});
}

/// The statement for `Database::page`, whose parameters it adds to `values`. Each row has one more column,
/// which is `t` if another job follows it.
std::string page_statement(const jobs::JobQuery& query, std::int64_t before, const std::string& columns,
                           SqlValues& values) {
  const auto bind = [&](SqlValue value) {
    values.push_back(std::move(value));
    return fmt::format("${}", values.size());
  };
  std::vector<std::string> filters{"sequence < " + bind(before)};
  // Each time also bounds the sequence, so that the scan does not begin at the newest job.
  if (query.created_after) {
    filters.push_back(fmt::format(R"(created_at >= {0} AND sequence > coalesce((
        SELECT sequence FROM tidepool_jobs WHERE created_at < {0} - (SELECT disorder FROM tidepool_counters)
        ORDER BY created_at DESC LIMIT 1), 0))",
                                  bind(sql_time(query.created_after))));
  }
  if (query.created_before) {
    filters.push_back(fmt::format(R"(created_at < {0} AND sequence < coalesce((
        SELECT sequence FROM tidepool_jobs WHERE created_at >= {0} + (SELECT disorder FROM tidepool_counters)
        ORDER BY created_at LIMIT 1), {1}))",
                                  bind(sql_time(query.created_before)), INT64_MAX));
  }
  std::vector<std::string_view> states(query.states.size());
  std::ranges::transform(query.states, states.begin(), [](jobs::State state) { return name_of(state); });
  if (!states.empty()) {
    filters.push_back(fmt::format("state IN ('{}')", fmt::join(states, "', '")));
  }
  for (const auto& [name, value] : query.labels) {
    filters.push_back(
        fmt::format("sequence IN (SELECT sequence FROM tidepool_labels WHERE label = tidepool_label({}, {}))",
                    bind(name), bind(value)));
  }
  return fmt::format(
      R"(SELECT job.*, more FROM (
           SELECT sequence, sum(size) OVER newest - size AS size_before, lead(true) OVER newest AS more
           FROM (SELECT sequence, octet_length(document) AS size FROM tidepool_jobs WHERE {0}
                 ORDER BY sequence DESC LIMIT {1} + 1) found
           WINDOW newest AS (ORDER BY sequence DESC)) page,
         LATERAL (SELECT {3} FROM tidepool_job_rows WHERE sequence = page.sequence LIMIT 1) job
         WHERE size_before < {2} ORDER BY page.sequence DESC LIMIT {1})",
      fmt::join(filters, " AND "), std::clamp<std::size_t>(query.limit, 1, jobs::largest_page.count()),
      jobs::largest_page.count(), columns);
}

/// Returns when the connection breaks, or at `stop`.
void pass_on_signals(Postgres& connection, const std::function<void(QueueSignal)>& on_signal,
                     const std::stop_token& stop) {
  for (const auto& [payload, signal] : signal_payloads) {
    on_signal(signal);
  }
  while (const Result<std::vector<std::string>> heard = connection.notifications(stop)) {
    for (const auto& [payload, signal] : signal_payloads) {
      if (std::ranges::count(*heard, payload) > 0) {
        on_signal(signal);
      }
    }
  }
}

/// Uses up to seven connections: two for procedures, two for reads, and one each for heartbeats, for locks
/// and to listen.
class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(const std::string& url)
      : url_(url), writers_(url, 2), readers_(url, 2), heartbeats_(url, 1), locks_(url) {}

  [[nodiscard]] bool is_shared() const override { return true; }

  Result<Rows> read(const std::string& sql, const SqlValues& values) override {
    return readers_.query(sql, values);
  }

  Result<Rows> scan(const std::string& sql, const SqlValues& values) override {
    const Postgres::Deadline deadline;
    // Each scan ends by its own deadline, so this wait is bounded too.
    const std::scoped_lock lock{scan_mutex_};
    if (Postgres::Clock::now() >= deadline.time) {
      return fail(errc::store_failed, "PostgreSQL: the server did not answer earlier calls in time");
    }
    return readers_.query(sql, values, deadline);
  }

  Result<RowPage> page(const jobs::JobQuery& query, std::int64_t before,
                       const std::string& columns) override {
    SqlValues values;
    const std::string sql = page_statement(query, before, columns, values);
    return scan(sql, values).map([](Rows rows) {
      std::string cursor = !rows.empty() && rows.back().back() == "t" ? rows.back().front() : "";
      return RowPage{std::move(rows), std::move(cursor)};
    });
  }

  Result<Rows> call(std::string_view procedure, const SqlArguments& arguments) override {
    SqlValues values;
    std::string list;
    for (const auto& [name, value] : arguments) {
      values.push_back(value);
      list += fmt::format("{}_{} => ${}", list.empty() ? "" : ", ", name, values.size());
    }
    PostgresPool& pool = procedure == "heartbeat" ? heartbeats_ : writers_;
    return pool.query(fmt::format("SELECT * FROM tidepool_{}({})", procedure, list), values, {}, true);
  }

  Result<std::optional<LockGeneration>> try_lock(const std::vector<std::int64_t>& keys,
                                                 bool exclusive) override {
    return locks_.try_lock(keys, exclusive);
  }

  Result<> confirm_locks(LockGeneration generation) override { return locks_.confirm(generation); }

  void unlock(const std::vector<std::int64_t>& keys, bool exclusive, LockGeneration generation) override {
    locks_.unlock(keys, exclusive, generation);
  }

  Result<Rows> link_secret(const std::string& proposal) override {
    const std::string create = fmt::format(R"(DO $$ BEGIN
        PERFORM pg_advisory_xact_lock({});
        IF to_regclass('tidepool_link_secret') IS NULL THEN
          CREATE TABLE tidepool_link_secret (single boolean PRIMARY KEY CHECK (single), secret text NOT NULL);
        END IF;
      END $$)",
                                           migration_lock);
    return writers_.query(create, {}).and_then([&](const Rows& /*none*/) {
      return writers_.query(
          "INSERT INTO tidepool_link_secret VALUES (true, $1)"
          " ON CONFLICT (single) DO UPDATE SET single = true RETURNING secret",
          {proposal});
    });
  }

  void listen(const std::function<void(QueueSignal)>& on_signal, const std::stop_token& stop) override {
    for (; !stop.stop_requested(); sleep_unless_stopped(reconnect_interval, stop)) {
      const Postgres::Deadline deadline{.stop = stop};
      Result<Postgres> connection = Postgres::open(url_, deadline);
      if (connection && connection->script("LISTEN tidepool", deadline)) {
        pass_on_signals(*connection, on_signal, stop);
      }
    }
  }

 private:
  const std::string url_;
  PostgresPool writers_;
  PostgresPool readers_;
  PostgresPool heartbeats_;
  AdvisoryLocks locks_;
  /// Limits scans to one of the two readers.
  std::mutex scan_mutex_;
};

}  // namespace

Result<std::unique_ptr<jobs::JobQueue>> open_postgres_store(const std::string& url) {
  const Result<std::string> printable = printable_url(url);
  if (!printable) {
    return fail(printable.error());
  }
  const Result<Rows> ready = Postgres::open(url, {}).and_then([](Postgres database) {
    return version_of(database).and_then(
        [&](std::int64_t version) { return migrate_from(database, version); });
  });
  if (!ready) {
    return fail(errc::store_failed, fmt::format("cannot open '{}': {}", *printable, ready.error().message));
  }
  return std::make_unique<jobs::JobQueue>(std::make_unique<PostgresDatabase>(url));
}

}  // namespace tidepool::store
