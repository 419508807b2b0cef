#include "service/store/sqlite_store.h"

#include <gmock/gmock.h>

#include "service/jobs/forms.h"
#include "service/store/sqlite.h"
#include "tests/support/service/scratch.h"

namespace tidepool::store {
namespace {

using namespace std::chrono_literals;
using jobs::Record;
using jobs::State;
using test::error_of;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> inputs(const std::vector<Record>& records) {
  std::vector<std::string> names;
  names.reserve(records.size());
  for (const Record& record : records) {
    names.push_back(record.request.input);
  }
  return names;
}

class SqliteStoreTest : public testing::Test {
 protected:
  Record add(const std::string& input, State state = State::queued) {
    Record record = Record::create({input, Engine::automatic, {Output{"out.mp4"}}});
    record.state = state;
    must(store->insert(record));
    return record;
  }

  /// Changes the file behind the store's back, and says how opening it again went.
  Result<> reopen_after(const std::string& sql) {
    store.reset();
    must(must(Sqlite::open(file)).script(sql));
    return open_sqlite_store(file).map([&](auto opened) { store = std::move(opened); });
  }

  test::ScratchFolder folder;
  std::filesystem::path file = folder / "jobs.sqlite";
  std::unique_ptr<jobs::JobStore> store = must(open_sqlite_store(file));
};

TEST_F(SqliteStoreTest, AJobComesBackWholeAfterReopening) {
  Record record = add("it's \"quoted\".mkv");
  record.start();
  record.crashes = 2;
  record.status = {.effective = Effective{Engine::va,
                                          "asked for",
                                          "/dev/dri/renderD128",
                                          "vah265dec",
                                          "vah264enc",
                                          {{.video = VideoSettings{.width = 2}}}},
                   .memory = {{mib(1), mib(2), mib(3), mib(4)},
                              {mib(5), gib(6), mib(7)},
                              Domain::gpu("/dev/dri/renderD128", true)},
                   .progress = {60, 2002ms, 0.25, 1500ms},
                   .outputs = {{"out.mp4", kib(9), 60}},
                   .warnings = {{"odd", "something odd"}}};
  record.finish(fail(Error{"budget_busy", "why", true, "/input", Shortfall{"host", mib(2), mib(1)}}));
  must(store->update(record));

  must(reopen_after(""));
  const Record back = must(store->get(record.id));
  EXPECT_EQ(wire::print(to_json(back)), wire::print(to_json(record)));
  EXPECT_EQ(back.status.memory.floor(), record.status.memory.floor());
}

TEST_F(SqliteStoreTest, ReadsTheFirstReleasedFormat) {
  must(reopen_after(R"(INSERT INTO jobs (id, state, document) VALUES ('j', 'queued', '{"id": "j",
      "state": "queued", "request": {"input": "a.mkv", "outputs": [{"path": "b.mp4"}]}, "from_a_later_version": 1,
      "memory": {"host": {"floor_bytes": 1, "planned_bytes": 2}, "device": {"floor_bytes": 0, "planned_bytes": 0}},
      "created_at": "2030-01-31T12:00:00.000Z"}'))"));
  EXPECT_EQ(must(store->get("j")).status.memory.host.planned, Bytes{2});
}

TEST_F(SqliteStoreTest, UnknownAndRepeatedIdsAreErrors) {
  EXPECT_EQ(error_of(store->get("' OR 1 --")).code, "job_not_found");
  EXPECT_EQ(error_of(store->update(Record::create({}))).code, "job_not_found");
  EXPECT_EQ(error_of(store->insert(add("a"))).code, "store_failed");
}

TEST_F(SqliteStoreTest, UnfinishedJobsComeOldestFirst) {
  add("a", State::running);
  add("b", State::failed);
  add("c");
  EXPECT_THAT(inputs(must(store->unfinished())), ElementsAre("a", "c"));
}

TEST_F(SqliteStoreTest, PagesRunNewestFirstAndAreNotShiftedByNewJobs) {
  add("a");
  add("b", State::failed);
  add("c");
  add("d");
  const jobs::Page first = must(store->list({.limit = 2}));
  add("e");
  const jobs::Page second = must(store->list({.cursor = first.next_cursor, .limit = 2}));
  EXPECT_THAT(inputs(first.jobs), ElementsAre("d", "c"));
  EXPECT_THAT(inputs(second.jobs), ElementsAre("b", "a"));
  EXPECT_EQ(second.next_cursor, "");
  EXPECT_THAT(inputs(must(store->list({.state = State::failed})).jobs), ElementsAre("b"));
  EXPECT_EQ(error_of(store->list({.cursor = "x"})).code, "invalid_query");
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

TEST_F(SqliteStoreTest, ADamagedJobIsNamed) {
  const Record record = add("a");
  must(reopen_after("UPDATE jobs SET document = '{}'"));
  EXPECT_THAT(error_of(store->get(record.id)).message, HasSubstr(record.id + " is damaged"));
}

}  // namespace
}  // namespace tidepool::store
