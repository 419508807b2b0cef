#include "service/queue/sqlite/schema.h"

#include <array>

#include <fmt/format.h>

#include "service/queue/errors.h"
#include "service/queue/request_hash.h"

namespace tidepool::store {
namespace {

/// "Tide", in the header field that SQLite keeps for telling programs' files apart.
constexpr std::int64_t application_id = 0x54696465;

/// Step N takes a database from `user_version` N to N + 1. Add steps; never change one that was released.
/// Times are in milliseconds since 1970.
constexpr std::array migrations{
    R"(CREATE TABLE jobs (
         sequence INTEGER PRIMARY KEY AUTOINCREMENT,
         id       TEXT NOT NULL UNIQUE,
         state    TEXT NOT NULL,
         document TEXT NOT NULL
       );
       CREATE INDEX jobs_by_state ON jobs (state, sequence);)",

    R"(ALTER TABLE jobs ADD COLUMN form INTEGER NOT NULL DEFAULT 1;
       ALTER TABLE jobs ADD COLUMN created_at INTEGER;
       ALTER TABLE jobs ADD COLUMN finished_at INTEGER;
       UPDATE jobs SET
         created_at  = round((julianday(document ->> 'created_at') - julianday('1970-01-01')) * 86400000),
         finished_at = round((julianday(document ->> 'finished_at') - julianday('1970-01-01')) * 86400000)
         WHERE json_valid(document);
       CREATE INDEX jobs_by_creation ON jobs (created_at);
       CREATE INDEX jobs_by_end ON jobs (finished_at);

       CREATE TABLE labels (
         name     TEXT NOT NULL,
         value    TEXT NOT NULL,
         sequence INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
         PRIMARY KEY (name, value, sequence)
       ) WITHOUT ROWID;
       CREATE INDEX labels_by_job ON labels (sequence);

       CREATE TABLE idempotency_keys (
         sequence INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
         key      TEXT NOT NULL UNIQUE,
         request  TEXT NOT NULL
       );

       CREATE TABLE events (
         id     INTEGER PRIMARY KEY AUTOINCREMENT,
         type   TEXT NOT NULL,
         time   INTEGER NOT NULL,
         job_id TEXT NOT NULL,
         job    TEXT NOT NULL
       );

       CREATE TABLE webhooks (
         job_id          TEXT NOT NULL PRIMARY KEY,
         url             TEXT NOT NULL,
         state           TEXT NOT NULL,
         attempts        INTEGER NOT NULL DEFAULT 0,
         last_error      TEXT NOT NULL DEFAULT '',
         next_attempt_at INTEGER,
         body            TEXT
       );
       CREATE INDEX webhooks_by_next_attempt ON webhooks (next_attempt_at) WHERE next_attempt_at IS NOT NULL;
       CREATE TRIGGER webhooks_go_with_their_jobs AFTER DELETE ON jobs BEGIN
         DELETE FROM webhooks WHERE job_id = old.id AND state != 'pending';
       END;)",

    // Dropping the table erases all of its pages, where an UPDATE could leave parts of old rows in them.
    R"(ALTER TABLE idempotency_keys RENAME TO whole_requests;
       CREATE TABLE idempotency_keys (
         sequence     INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
         key          TEXT NOT NULL UNIQUE,
         request_hash TEXT NOT NULL
       );
       INSERT INTO idempotency_keys SELECT sequence, key, hash_of(request) FROM whole_requests;
       DROP TABLE whole_requests;)",
};

/// The version that kept requests whole, passwords included, and did not erase what it deleted.
constexpr std::int64_t version_with_whole_requests = 2;

Result<> set_version(Sqlite& database, std::int64_t version) {
  return database.script(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, version));
}

}  // namespace

Result<> migrate(Sqlite& database) {
  const Result<Rows> header = database.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
      " FROM pragma_application_id, pragma_user_version");
  if (!header) {
    return fail(header.error());
  }
  const Row& row = header->at(0);
  std::int64_t version = to_integer(row[1]).value_or(0);
  if (version < 0 || (to_integer(row[0]) != application_id && row[2] != "0")) {
    return fail(errc::store_failed, "it is another program's database");
  }
  if (version > std::ssize(migrations)) {
    return newer_schema(version, migrations.size());
  }
  // Without a limit, the log would keep the size that a migration gave it.
  Result<> outcome =
      database
          .script(
              "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608;"
              " PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
          .and_then([&] { return database.define("hash_of", request_hash); });
  // This drops the free pages. It cannot be part of the step's transaction, so it comes first, where it is
  // repeated after a crash.
  if (outcome && version == version_with_whole_requests) {
    outcome = database.script("VACUUM");
  }
  for (; outcome && version < std::ssize(migrations); ++version) {
    outcome = database.transaction([&] {
      return database.script(migrations.at(version)).and_then([&] {
        return set_version(database, version + 1);
      });
    });
  }
  // At every start, since the last one may have been killed just before this.
  return outcome.map([&] { database.empty_log(); });
}

Result<> stamp(Sqlite& database) { return set_version(database, std::ssize(migrations)); }

}  // namespace tidepool::store
