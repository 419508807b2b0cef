#include "service/queue/forms.h"
#include "service/queue/sqlite/connection.h"
#include "service/queue/sqlite/store.h"
#include "tests/service/store/store_contract.h"

namespace tidepool::store {
namespace {

using namespace std::chrono_literals;
using jobs::Record;
using jobs::State;
using test::error_of;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;

struct SqlitePlace final : Place {
  static std::unique_ptr<Place> make() { return std::make_unique<SqlitePlace>(); }

  Result<std::unique_ptr<jobs::JobStore>> open() override { return open_sqlite_store(file); }
  std::string sql(const std::string& statement) override {
    const Rows rows = must(must(Sqlite::open(file)).query(statement));
    return rows.empty() ? "" : rows[0][0];
  }
  [[nodiscard]] std::string table(const std::string& name) const override { return name; }
  void set_last_event_id(std::int64_t id) override {
    sql("UPDATE sqlite_sequence SET seq = " + std::to_string(id) + " WHERE name = 'events'");
  }
  std::filesystem::path restore_release() override {
    for (const std::string suffix : {"", "-wal"}) {
      folder.write("jobs.sqlite" + suffix,
                   test::contents_of(TIDEPOOL_STORES "/released/sqlite-2.sqlite" + suffix));
    }
    return TIDEPOOL_STORES "/released/sqlite-2.json";
  }
  std::string bytes_of_keys() override {
    return test::contents_of(file) + test::contents_of(file.native() + "-wal");
  }

  test::ScratchFolder folder;
  std::filesystem::path file = folder / "jobs.sqlite";
};

INSTANTIATE_TEST_SUITE_P(Sqlite, StoreContract, testing::Values(StoreKind{"SQLite", SqlitePlace::make}));

class SqliteStoreTest : public StoreFixture {
 protected:
  SqliteStoreTest() : StoreFixture(SqlitePlace::make()) {}

  /// Changes the file behind the store's back, and says how opening it again went.
  Result<> reopen_after(const std::string& sql) {
    store.reset();
    must(must(Sqlite::open(file)).script(sql));
    return reopen();
  }

  test::ScratchFolder& folder = dynamic_cast<SqlitePlace&>(*place).folder;
  std::filesystem::path file = dynamic_cast<SqlitePlace&>(*place).file;
};

TEST_F(SqliteStoreTest, UpgradesAStoreOfTheFirstFormat) {
  const std::filesystem::path old = folder / "old.sqlite";
  must(must(Sqlite::open(old)).script(test::contents_of(TIDEPOOL_STORES "/version-1.sql")));
  const Rows before = must(must(Sqlite::open(old)).query("SELECT id, document FROM jobs"));
  store = must(open_sqlite_store(old));

  ASSERT_EQ(before.size(), 4U);
  for (const Row& row : before) {
    wire::json::object now = to_json(must(store->get(row[0])));
    for (const char* added : {"labels", "webhook", "interruptions", "previous_error", "node"}) {
      now.erase(added);
    }
    now.at("request").as_object().erase("allow_damaged");
    for (auto& domain : now.at("memory").as_object()) {
      domain.value().as_object().erase("basis");
    }
    for (const char* added : {"percent", "frames_per_second", "remaining_seconds"}) {
      now.at("progress").as_object().erase(added);
    }
    EXPECT_EQ(must(wire::parse(wire::print(now))), must(wire::parse(row[1])));
  }
  EXPECT_EQ(must(store->unfinished()).size(), 2U);
  EXPECT_EQ(must(store->list({})).jobs.back().json, wire::print(to_json(must(store->get(before[0][0])))));
  const Record second = must(store->get(before[1][0]));
  EXPECT_EQ(found({.created_after = second.created_at}).size(), 3U);
  EXPECT_EQ(found({.created_after = second.created_at + 1ms}).size(), 2U);
  EXPECT_EQ(must(store->prune(second.finished_at.value(), 10)), 1U);
}

// Debian's SQLite erases what it deletes, and others' do not.
TEST_F(SqliteStoreTest, AnUpgradeErasesPasswordsFromFreePages) {
  store.reset();
  place->restore_release();
  must(must(Sqlite::open(file)).script(R"(PRAGMA secure_delete = OFF;
    CREATE TABLE gone AS SELECT printf('%.50000c', 'x') || request AS request FROM idempotency_keys;
    DROP TABLE gone)"));
  must(reopen());
  EXPECT_FALSE(holds("spent-"));
}

TEST_F(SqliteStoreTest, AnInputsPasswordLeavesTheFilesWhenItsJobEnds) {
  Record record = add("https://user:hush@host.invalid/a.mkv");
  EXPECT_TRUE(holds("hush"));
  record.cancel();
  must(store->update(record));
  EXPECT_FALSE(holds("hush"));
}

// Lists pass stored JSON on. When this fails, raise `form_version` and then mend it.
TEST_F(SqliteStoreTest, TheFormsVersionFollowsTheForm) {
  Record record{.request = {"a", Engine::automatic, {Output{"b"}}}, .webhook = jobs::Webhook{}};
  record.status = {.effective = Effective{.outputs = {{}}}, .outputs = {{}}, .warnings = {{}}};
  record.error = Error{};
  EXPECT_EQ(std::pair(jobs::form_version, jobs::stored_form(record).size()), std::pair(5L, 1218UL));
}

TEST_F(SqliteStoreTest, FiltersThatShareFewJobsGiveShortPagesAndMissNothing) {
  for (const char* name : {"a", "b"}) {
    add(name, State::failed, {{"x", "1"}, {"y", "1"}});
  }
  must(reopen_after(R"(WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < 9000)
    INSERT INTO jobs (sequence, id, state, document) SELECT i, i, 'failed', '' FROM n;
    INSERT INTO labels SELECT iif(sequence % 2, 'x', 'y'), '1', sequence FROM jobs WHERE sequence > 2)"));
  add("c", State::failed, {{"x", "1"}, {"y", "1"}});
  jobs::Query query{.labels = {{"x", "1"}, {"y", "1"}}, .created_after = jobs::Time{}};
  const jobs::Page first = must(store->list(query));
  EXPECT_THAT(inputs(first.jobs), ElementsAre("c"));
  query.cursor = first.next_cursor;
  EXPECT_THAT(found(query), ElementsAre("b", "a"));
  EXPECT_EQ(must(store->list(query)).next_cursor, "");
}

TEST_F(SqliteStoreTest, TakesNoJobOnceItsFileIsGone) {
  std::filesystem::remove(file);
  EXPECT_THAT(error_of(store->insert(Record::create({}), {})).message, HasSubstr("removed"));
}

TEST_F(SqliteStoreTest, OtherUsersCannotReadIt) {
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms{0600});
}

TEST_F(SqliteStoreTest, RefusesADatabaseFromANewerVersion) {
  EXPECT_THAT(error_of(reopen_after("PRAGMA user_version = 99")).message, HasSubstr("a newer Tidepool"));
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
}  // namespace tidepool::store
