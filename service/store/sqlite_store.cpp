#include "service/store/sqlite_store.h"

#include <array>
#include <charconv>
#include <limits>
#include <mutex>

#include <fmt/core.h>

#include "service/jobs/errors.h"
#include "service/jobs/forms.h"
#include "service/store/lock.h"
#include "service/store/sqlite.h"

namespace tidepool::store {
namespace {

using jobs::Record;
using Row = std::span<const std::string_view>;

/// "Tide", in the header field that SQLite keeps for telling programs' files apart.
constexpr std::int64_t application_id = 0x54696465;

/// Step N takes a database from `user_version` N to N + 1. Add steps; never change one that was released.
constexpr std::array migrations{
    R"(CREATE TABLE jobs (
         sequence INTEGER PRIMARY KEY AUTOINCREMENT,
         id       TEXT NOT NULL UNIQUE,
         state    TEXT NOT NULL,
         document TEXT NOT NULL
       );
       CREATE INDEX jobs_by_state ON jobs (state, sequence);)",
};

std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional{value} : std::nullopt;
}

Result<> migrate(Sqlite& database) {
  std::int64_t owner = 0;
  std::int64_t version = 0;
  bool empty = true;
  Result<> outcome = database.query(
      "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
      " FROM pragma_application_id, pragma_user_version",
      {}, [&](Row row) -> Result<> {
        owner = to_integer(row[0]).value_or(0);
        version = to_integer(row[1]).value_or(0);
        empty = row[2] == "0";
        return {};
      });
  if (!outcome) {
    return outcome;
  }
  if (version < 0 || (owner != application_id && !empty)) {
    return fail(errc::store_failed, "it is another program's database");
  }
  if (version > std::ssize(migrations)) {
    return fail(errc::store_failed,
                fmt::format("a newer Tidepool wrote it: its schema is version {}, and this "
                            "one reads up to version {}",
                            version, migrations.size()));
  }
  outcome = database.script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  for (; outcome && version < std::ssize(migrations); ++version) {
    // A step that fails is rolled back when the connection closes.
    outcome = database.script(
        fmt::format("BEGIN IMMEDIATE; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                    migrations.at(version), application_id, version + 1));
  }
  return outcome;
}

std::string document_of(Record record) {
  record.waiting.reset();
  return wire::print(to_json(record));
}

Result<> append(std::vector<Record>& records, std::string_view id, std::string_view document) {
  Result<Record> record = wire::parse_as<Record>(document);
  if (!record) {
    return fail(errc::store_failed,
                fmt::format("the stored job {} is damaged: {}", id, record.error().message));
  }
  records.push_back(std::move(*record));
  return {};
}

tl::unexpected<Error> not_found(const std::string& id) {
  return fail(errc::job_not_found, fmt::format("there is no job '{}'", id));
}

class SqliteStore final : public jobs::JobStore {
 public:
  SqliteStore(UniqueFd lock, Sqlite database) : lock_(std::move(lock)), database_(std::move(database)) {}

  Result<> insert(const Record& record) override {
    return query("INSERT INTO jobs (id, state, document) VALUES (?, ?, ?)",
                 {record.id, name_of(record.state), document_of(record)});
  }

  Result<> update(const Record& record) override {
    Result<> found = not_found(record.id);
    return query("UPDATE jobs SET state = ?, document = ? WHERE id = ? RETURNING id",
                 {name_of(record.state), document_of(record), record.id},
                 [&](Row /*row*/) { return found = Result<>{}; })
        .and_then([&] { return found; });
  }

  Result<Record> get(const std::string& id) override {
    return select("WHERE id = ?", {id}).and_then([&](std::vector<Record> records) -> Result<Record> {
      if (records.empty()) {
        return not_found(id);
      }
      return std::move(records.front());
    });
  }

  Result<jobs::Page> list(const jobs::Query& wanted) override {
    const std::optional<std::int64_t> before =
        wanted.cursor.empty() ? std::numeric_limits<std::int64_t>::max() : to_integer(wanted.cursor);
    if (!before) {
      return fail(errc::invalid_query, "cursor must be the next_cursor of an earlier page");
    }
    jobs::Page page;
    std::string last;
    // One row more than the limit tells whether another page follows.
    return query(fmt::format("SELECT id, document, sequence FROM jobs WHERE sequence < ?1 {}"
                             " ORDER BY sequence DESC LIMIT ?3",
                             wanted.state ? "AND state = ?2" : ""),
                 {*before, wanted.state ? name_of(*wanted.state) : "",
                  static_cast<std::int64_t>(wanted.limit) + 1},
                 [&](Row row) -> Result<> {
                   if (page.jobs.size() == wanted.limit) {
                     page.next_cursor = last;
                     return {};
                   }
                   last = row[2];
                   return append(page.jobs, row[0], row[1]);
                 })
        .map([&] { return std::move(page); });
  }

  Result<std::vector<Record>> unfinished() override {
    return select("WHERE state IN ('queued', 'running') ORDER BY sequence", {});
  }

 private:
  using Parameters = std::initializer_list<Sqlite::Parameter>;

  Result<> query(std::string_view sql, Parameters parameters, const Sqlite::OnRow& on_row = {}) {
    const std::scoped_lock lock{mutex_};
    return database_.query(sql, parameters, on_row);
  }

  Result<std::vector<Record>> select(std::string_view clauses, Parameters parameters) {
    std::vector<Record> records;
    return query(fmt::format("SELECT id, document FROM jobs {}", clauses), parameters,
                 [&](Row row) { return append(records, row[0], row[1]); })
        .map([&] { return std::move(records); });
  }

  UniqueFd lock_;
  std::mutex mutex_;
  Sqlite database_;
};

}  // namespace

Result<std::unique_ptr<jobs::JobStore>> open_sqlite_store(const std::filesystem::path& file) {
  // Not the database itself: closing any descriptor of it would drop SQLite's own locks.
  Result<UniqueFd> lock = lock_file(file.native() + "-lock", file);
  if (!lock) {
    return fail(lock.error());
  }
  Result<Sqlite> database = Sqlite::open(file);
  if (const Result<> ready = database.and_then(migrate); !ready) {
    return fail(errc::store_failed,
                fmt::format("cannot open '{}': {}", file.native(), ready.error().message));
  }
  return std::make_unique<SqliteStore>(std::move(*lock), std::move(*database));
}

}  // namespace tidepool::store
