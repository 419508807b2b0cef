#include "service/queue/postgres/schema.h"

#include <fmt/format.h>

#include "service/queue/errors.h"
#include "service/queue/event.h"
#include "service/queue/postgres_sql.h"

namespace tidepool::store {
namespace {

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

/// Does nothing if another node has migrated the database meanwhile.
Result<Rows> migrate_from(Postgres& database, std::int64_t version) {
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

}  // namespace

Result<> migrate(Postgres& database) {
  return version_of(database).and_then([&](std::int64_t version) -> Result<> {
    if (version >= Postgres::schema_version) {
      return version == Postgres::schema_version ? Result<>{}
                                                 : newer_schema(version, Postgres::schema_version);
    }
    return migrate_from(database, version).map([](const Rows& /*rows*/) {});
  });
}

}  // namespace tidepool::store
