#include "service/queue/postgres/schema.h"

#include <array>

#include <fmt/format.h>

#include "service/queue/errors.h"
#include "service/queue/postgres_sql.h"

namespace tidepool::store {
namespace {

/// "Tidepool", as the key of an advisory lock.
constexpr std::int64_t migration_lock = 0x54696465706f6f6c;

/// Step N takes a schema from version N to N + 1. Add steps; never change one that was released.
constexpr std::array migrations{schema_version_1, schema_version_2};

static_assert(migrations.size() == Postgres::schema_version);
static_assert(jobs::events_kept == 10'000, "a new step must tell tidepool_announce");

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

/// It does nothing if another node has taken the step meanwhile.
Result<Rows> take_step(Postgres& database, std::int64_t from) {
  return database.script(fmt::format(R"(
    SET LOCAL statement_timeout = '55s';
    SELECT pg_advisory_xact_lock({0});
    CREATE TABLE IF NOT EXISTS tidepool_schema (version integer PRIMARY KEY);
    DO $step$ BEGIN
      INSERT INTO tidepool_schema VALUES ({1}) ON CONFLICT DO NOTHING;
      IF FOUND THEN
        EXECUTE $sql${2}$sql$;
      END IF;
    END $step$)",
                                     migration_lock, from + 1, migrations.at(from)),
                         {Postgres::Clock::now() + std::chrono::minutes{1}});
}

}  // namespace

Result<> migrate(Postgres& database) {
  while (true) {
    const Result<std::int64_t> version = version_of(database);
    if (!version) {
      return fail(version.error());
    }
    if (*version >= std::ssize(migrations)) {
      return *version == std::ssize(migrations) ? Result<>{} : newer_schema(*version, migrations.size());
    }
    if (const Result<Rows> taken = take_step(database, *version); !taken) {
      return fail(taken.error());
    }
  }
}

}  // namespace tidepool::store
