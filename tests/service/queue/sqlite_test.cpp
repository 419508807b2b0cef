#include "service/queue/sqlite/connection.h"
#include "service/queue/sqlite/store.h"
#include "service/queue/stored_form.h"
#include "tests/service/queue/contract.h"

namespace tidepool::store {
namespace {

struct SqliteTestDatabase final : TestDatabase {
  static std::unique_ptr<TestDatabase> make() { return std::make_unique<SqliteTestDatabase>(); }

  Result<std::unique_ptr<jobs::JobQueue>> open() override { return open_sqlite_store(file); }
  std::string sql(const std::string& statement) override {
    const Rows rows = must(must(Sqlite::open(file)).query(statement));
    return rows.empty() ? "" : rows[0][0];
  }
  [[nodiscard]] std::string table(const std::string& name) const override { return name; }
  void set_last_event_id(std::int64_t id) override {
    sql("UPDATE sqlite_sequence SET seq = " + std::to_string(id) + " WHERE name = 'events'");
  }
  void expire_leases() override { sql("UPDATE tasks SET epoch = NULL"); }
  std::filesystem::path restore(int version) override {
    const std::string name = fmt::format(TIDEPOOL_RELEASED "/sqlite-{}", 2 + version);
    for (const char* suffix : {"sqlite", "sqlite-wal"}) {
      folder.write(fmt::format("jobs.{}", suffix), test::contents_of(fmt::format("{}.{}", name, suffix)));
    }
    return name + ".json";
  }
  std::string schema() override {
    return sql(R"(SELECT group_concat(line, char(10)) FROM (
      SELECT s.name || ' ' || coalesce(c.name || ' ' || c.type || ' ' || c."notnull", '') AS line
      FROM sqlite_schema s LEFT JOIN pragma_table_xinfo(s.name) c ORDER BY 1))");
  }
  std::string bytes_of_keys() override {
    return test::contents_of(file) + test::contents_of(file.native() + "-wal");
  }

  test::ScratchFolder folder;
  std::filesystem::path file = folder / "jobs.sqlite";
};

class SqliteStoreTest : public QueueFixture {
 protected:
  SqliteStoreTest() : QueueFixture(SqliteTestDatabase::make()) {}

  /// Closes the store, changes its file, and opens it again.
  Result<> reopen_after(const std::string& sql) {
    store.reset();
    must(must(Sqlite::open(file)).script(sql));
    return reopen();
  }

  test::ScratchFolder& folder = dynamic_cast<SqliteTestDatabase&>(*database).folder;
  std::filesystem::path file = dynamic_cast<SqliteTestDatabase&>(*database).file;
};

TEST_F(SqliteStoreTest, LeasesLastUntilItIsOpenedAgainAndItListsNoNodes) {
  const std::string id = started(job("a")).record.id;
  EXPECT_FALSE(must(store->take_over("b", 1ms)));
  must(reopen());
  EXPECT_EQ(must(store->take_over("a", 1h)).value().record.id, id);
  EXPECT_FALSE(must(store->take_over("a", 1h)));
  EXPECT_THAT(must(store->members()), IsEmpty());
  EXPECT_EQ(error_of(store->set_drained("a", true)).code, "node_not_found");
}

// Debian's SQLite erases what it deletes, but other builds do not.
TEST_F(SqliteStoreTest, AnUpgradeErasesPasswordsFromFreePages) {
  store.reset();
  database->restore(0);
  must(must(Sqlite::open(file)).script(R"(PRAGMA secure_delete = OFF;
    CREATE TABLE gone AS SELECT printf('%.50000c', 'x') || request AS request FROM idempotency_keys;
    DROP TABLE gone)"));
  must(reopen());
  EXPECT_FALSE(holds("spent-"));
}

TEST_F(SqliteStoreTest, AnInputsPasswordLeavesTheFilesWhenItsJobEnds) {
  const Record record = add("https://user:hush@host.invalid/a.mkv");
  EXPECT_TRUE(holds("hush"));
  must(store->cancel(record.id));
  EXPECT_FALSE(holds("hush"));
}

// Lists pass cached JSON on. When this test fails, raise `reply_version` and then update the size.
TEST(StoredForm, TheReplysVersionFollowsTheReply) {
  Record record{.request = {"a", Engine::automatic, {Output{"b"}}}, .webhook = jobs::Webhook{}};
  record.status = {.effective = Effective{.outputs = {{}}}, .outputs = {{}}, .warnings = {{}}};
  record.error = Error{};
  EXPECT_EQ(std::pair(jobs::reply_version, wire::print(to_json(record)).size()), std::pair(6L, 1334UL));
}

TEST(StoredForm, KeepsWhatClientsDoNotSeeAndRefusesANewerVersion) {
  Record record = job("https://user:hush@host.invalid/a.mkv");
  record.status.memory.add({mib(2), mib(3)});
  record.reruns = 2;
  record.publication = {record.status, "a receipt", 4};
  const Record back = must(jobs::read_stored_form(jobs::stored_form(record)));
  EXPECT_EQ(back.request, record.request);
  EXPECT_EQ(back.status.memory.unplanned_growth(), record.status.memory.unplanned_growth());
  EXPECT_EQ(back.reruns, 2U);
  EXPECT_EQ(back.publication.value().attempt, 4U);
  EXPECT_EQ(back.publication.value().result.memory.floor(), record.status.memory.floor());

  wire::json::value newer = must(wire::parse(jobs::stored_form(record)));
  newer.at("version") = jobs::stored_form_version + 1;
  EXPECT_EQ(error_of(jobs::read_stored_form(wire::print(newer))).code, "store_failed");
}

TEST_F(SqliteStoreTest, FiltersThatShareFewJobsGiveShortPagesAndMissNothing) {
  for (const char* name : {"a", "b"}) {
    add(name, State::failed, {{"x", "1"}, {"y", "1"}});
  }
  must(reopen_after(R"(WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 9000)
    INSERT INTO jobs (sequence, id, state, document) SELECT i, i, 'failed', '' FROM n;
    INSERT INTO labels SELECT iif(sequence % 2, 'x', 'y'), '1', sequence FROM jobs WHERE sequence > 2)"));
  add("c", State::failed, {{"x", "1"}, {"y", "1"}});
  jobs::JobQuery query{.labels = {{"x", "1"}, {"y", "1"}}, .created_after = jobs::Time{}};
  const jobs::Page first = must(store->list(query));
  EXPECT_THAT(inputs(first.jobs), ElementsAre("c"));
  query.cursor = first.next_cursor;
  EXPECT_THAT(found(query), ElementsAre("b", "a"));
  EXPECT_EQ(must(store->list(query)).next_cursor, "");
}

TEST_F(SqliteStoreTest, TakesNoJobOnceItsFileIsGone) {
  std::filesystem::remove(file);
  EXPECT_THAT(error_of(store->enqueue(Record::create({}), {})).message, HasSubstr("removed"));
}

TEST_F(SqliteStoreTest, OtherUsersCannotReadIt) {
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms{0600});
}

TEST_F(SqliteStoreTest, RefusesASchemaThatIsTooOldOrTooNewAndNamesItsVersion) {
  for (const int version : {1, 99}) {
    const Error error = error_of(reopen_after(fmt::format("PRAGMA user_version = {}", version)));
    EXPECT_EQ(error.code, "store_failed");
    EXPECT_THAT(error.message, HasSubstr(fmt::format("is version {},", version)));
    EXPECT_EQ(database->sql("PRAGMA user_version"), std::to_string(version));
  }
}

TEST_F(SqliteStoreTest, RefusesOtherFilesAndLeavesThemAlone) {
  EXPECT_THAT(error_of(reopen_after("PRAGMA application_id = 0")).message, HasSubstr("another program"));
  const std::string text(5000, 'x');
  EXPECT_THAT(error_of(open_sqlite_store(folder.write("notes", text))).message, HasSubstr("not a database"));
  EXPECT_EQ(test::contents_of(folder / "notes"), text);
}

TEST_F(SqliteStoreTest, RefusesASecondUser) {
  EXPECT_THAT(error_of(open_sqlite_store(file)).message, HasSubstr("another service"));
}

}  // namespace

DatabaseKind tested_database() { return {"SQLite", SqliteTestDatabase::make}; }

}  // namespace tidepool::store
