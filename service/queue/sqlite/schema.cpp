#include "service/queue/sqlite/schema.h"

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>

#include "service/pipeline/storage/conflicts.h"
#include "service/queue/errors.h"
#include "service/queue/rows.h"
#include "service/queue/stored_form.h"

namespace tidepool::store {
namespace {

/// "Tide", for the header field that identifies the program which owns an SQLite file.
constexpr std::int64_t application_id = 0x54696465;

/// The first release's version. It kept requests whole, with any passwords, and did not erase deleted rows.
constexpr std::int64_t oldest_version = 2;

/// A new database starts with these tables, and then takes the steps below. postgres/tables.sql and
/// postgres/tasks.sql describe the columns. Add steps, and never change one that was released.
constexpr const char* version_2_tables = R"(
  CREATE TABLE jobs (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, state TEXT NOT NULL,
    document TEXT NOT NULL, form INTEGER NOT NULL DEFAULT 1, created_at INTEGER, finished_at INTEGER);
  CREATE INDEX jobs_by_state ON jobs (state, sequence);
  CREATE INDEX jobs_by_creation ON jobs (created_at);
  CREATE INDEX jobs_by_end ON jobs (finished_at);

  CREATE TABLE labels (
    name TEXT NOT NULL, value TEXT NOT NULL, sequence INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    PRIMARY KEY (name, value, sequence)) WITHOUT ROWID;
  CREATE INDEX labels_by_job ON labels (sequence);

  CREATE TABLE idempotency_keys (
    sequence INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, key TEXT NOT NULL UNIQUE,
    request TEXT NOT NULL);

  CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT NOT NULL, time INTEGER NOT NULL, job_id TEXT NOT NULL,
    job TEXT NOT NULL);

  CREATE TABLE webhooks (
    job_id TEXT NOT NULL PRIMARY KEY, url TEXT NOT NULL, state TEXT NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
    last_error TEXT NOT NULL DEFAULT '', next_attempt_at INTEGER, body TEXT);
  CREATE INDEX webhooks_by_next_attempt ON webhooks (next_attempt_at) WHERE next_attempt_at IS NOT NULL;
  CREATE TRIGGER webhooks_go_with_their_jobs AFTER DELETE ON jobs BEGIN
    DELETE FROM webhooks WHERE job_id = old.id AND state != 'pending';
  END;)";

/// Dropping the table erases all of its pages, whereas an UPDATE could leave parts of old rows in them.
constexpr const char* step_to_version_3 = R"(
  ALTER TABLE idempotency_keys RENAME TO whole_requests;
  CREATE TABLE idempotency_keys (
    sequence INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, key TEXT NOT NULL UNIQUE,
    request_hash TEXT NOT NULL);
  INSERT INTO idempotency_keys SELECT sequence, key, hash_of(request) FROM whole_requests;
  DROP TABLE whole_requests;)";

/// A lease is valid while its `epoch` is that of the present opening of the database. A job that was running
/// gets an expired lease, so that the service recovers it.
constexpr const char* step_to_version_4 = R"(
  CREATE TABLE tasks (
    id TEXT NOT NULL, number INTEGER NOT NULL DEFAULT 0, state TEXT NOT NULL DEFAULT 'queued',
    sequence INTEGER NOT NULL, rank INTEGER NOT NULL, created_at INTEGER NOT NULL, engine TEXT NOT NULL,
    host_floor INTEGER NOT NULL, device_floor INTEGER NOT NULL, gpu TEXT NOT NULL, integrated INTEGER NOT NULL,
    assessments TEXT NOT NULL DEFAULT '{}', cancelling INTEGER NOT NULL DEFAULT 0,
    node TEXT, claim INTEGER NOT NULL DEFAULT 0, epoch INTEGER,
    shape TEXT AS (engine || ' ' || host_floor || ' ' || device_floor || ' ' || gpu || assessments) STORED,
    PRIMARY KEY (id, number)) WITHOUT ROWID;
  CREATE INDEX tasks_in_line ON tasks (rank, sequence, number) WHERE node IS NULL;
  CREATE INDEX tasks_by_shape ON tasks (shape, rank, sequence, number) WHERE node IS NULL;
  INSERT INTO tasks (id, state, sequence, rank, created_at, engine, host_floor, device_floor, gpu, integrated, node)
    SELECT id, state, sequence, -(document ->> '$.request.priority'), created_at, document ->> '$.request.engine',
      document ->> '$.memory.host.floor_bytes', document ->> '$.memory.device.floor_bytes',
      coalesce(document ->> '$.memory.device.name', ''), coalesce(document ->> '$.memory.device.integrated', 0),
      iif(state = 'running', 'before the upgrade', NULL)
    FROM jobs WHERE state IN ('queued', 'running');

  CREATE TABLE paths (
    hash TEXT NOT NULL, whole INTEGER NOT NULL, sequence INTEGER NOT NULL,
    PRIMARY KEY (hash, whole, sequence)) WITHOUT ROWID;
  CREATE INDEX paths_by_job ON paths (sequence);
  INSERT INTO paths SELECT DISTINCT value ->> 0, value ->> 1, sequence
    FROM jobs, json_each(path_hashes_of(document)) WHERE state IN ('queued', 'running');

  ALTER TABLE jobs RENAME form TO reply_version;
  ALTER TABLE jobs ADD reply TEXT;
  ALTER TABLE webhooks RENAME body TO event_job;
  ALTER TABLE webhooks ADD event_id INTEGER;
  ALTER TABLE webhooks ADD event_type TEXT;
  ALTER TABLE webhooks ADD event_time INTEGER;
  UPDATE webhooks SET event_id = event_job ->> 'id', event_type = event_job ->> 'type',
    event_time = round((julianday(event_job ->> 'time') - julianday('1970-01-01')) * 86400000),
    event_job = event_job -> 'job';

  CREATE VIEW job_rows AS
    SELECT jobs.*, url, webhooks.state AS webhook_state, attempts, last_error, next_attempt_at
    FROM jobs LEFT JOIN webhooks ON job_id = id;
  CREATE VIEW task_rows AS
    SELECT id, engine, host_floor, device_floor, gpu, integrated, assessments, number, state, sequence, rank, node,
      claim, cancelling, NULL AS progress FROM tasks;
  CREATE VIEW deliveries AS
    SELECT event_id, event_type, event_time, job_id, event_job, url, state, attempts, last_error, next_attempt_at
    FROM webhooks;
  CREATE VIEW counters AS SELECT count(*) AS queued FROM jobs WHERE state = 'queued';)";

/// The media root is not known here, so links in the paths are not followed.
std::string path_hashes_of(std::string_view document) {
  const auto places =
      pipeline::normalized_outputs(jobs::read_stored_form(document).value_or(jobs::Record{}).request);
  return path_hashes({places.begin(), places.end()});
}

std::string from_hex(std::string_view hex) { return boost::algorithm::unhex(std::string{hex}); }

Result<std::int64_t> version_of(Sqlite& database) {
  return database
      .query(
          "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
          " FROM pragma_application_id, pragma_user_version")
      .and_then([](const Rows& header) -> Result<std::int64_t> {
        const Row& row = header.at(0);
        const std::int64_t version = integer_of(row[1]);
        if (version < 0 || (to_integer(row[0]) != application_id && row[2] != "0")) {
          return fail(errc::store_failed, "it is another program's database");
        }
        if (version > 0 && version < oldest_version) {
          return fail(errc::store_failed,
                      fmt::format("it is older than any release: its schema is version {}, and this Tidepool "
                                  "reads version {} and later. Move it away to start with an empty store",
                                  version, oldest_version));
        }
        return version > sqlite_schema_version ? newer_schema(version, sqlite_schema_version)
                                               : Result<std::int64_t>{version};
      });
}

Result<> upgrade(Sqlite& database, std::int64_t version) {
  const std::string steps = fmt::format(
      "{}{}{} PRAGMA application_id = {}; PRAGMA user_version = {}", version < 2 ? version_2_tables : "",
      version < 3 ? step_to_version_3 : "", step_to_version_4, application_id, sqlite_schema_version);
  // VACUUM drops the free pages, which may hold passwords. It cannot be part of the transaction, so it comes
  // first, where it is repeated after a crash.
  return database.script(version == oldest_version ? "VACUUM" : "")
      .and_then([&] { return database.define("hash_of", request_hash); })
      .and_then([&] { return database.define("path_hashes_of", path_hashes_of); })
      .and_then([&] { return database.transaction([&] { return database.script(steps); }); });
}

}  // namespace

Result<> migrate(Sqlite& database) {
  return version_of(database).and_then([&](std::int64_t version) {
    // Without journal_size_limit, the log would keep the size that a migration gave it.
    return database
        .script(
            "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608;"
            " PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        .and_then([&] { return database.define("from_hex", from_hex); })
        .and_then([&] { return version < sqlite_schema_version ? upgrade(database, version) : Result<>{}; })
        // The log is emptied at every start, since the last start may have been killed just before this.
        .map([&] { database.empty_log(); });
  });
}

}  // namespace tidepool::store
