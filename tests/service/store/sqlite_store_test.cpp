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

std::vector<std::string> inputs(const std::vector<jobs::Page::Item>& items) {
  std::vector<Record> records;
  records.reserve(items.size());
  for (const jobs::Page::Item& item : items) {
    records.push_back(must(wire::parse_as<Record>(item.json)));
  }
  return inputs(records);
}

class SqliteStoreTest : public testing::Test {
 protected:
  Record add(const std::string& input, State state = State::queued, jobs::Labels labels = {}) {
    Record record = Record::submitted({{input, Engine::automatic, {Output{"out.mp4"}}}, std::move(labels)});
    record.state = state;
    record.created_at = clock += 1s;
    record.finished_at = is_final(state) ? std::optional{clock} : std::nullopt;
    must(store->insert(record, {}));
    return record;
  }

  std::vector<std::string> found(const jobs::Query& query) { return inputs(must(store->list(query)).jobs); }

  /// Changes the file behind the store's back, and says how opening it again went.
  Result<> reopen_after(const std::string& sql) {
    store.reset();
    must(must(Sqlite::open(file)).script(sql));
    return open_sqlite_store(file).map([&](auto opened) { store = std::move(opened); });
  }

  jobs::Time clock{};
  test::ScratchFolder folder;
  std::filesystem::path file = folder / "jobs.sqlite";
  std::unique_ptr<jobs::JobStore> store = must(open_sqlite_store(file));
};

TEST_F(SqliteStoreTest, AJobComesBackWholeAfterReopening) {
  Record record = add("it's \"quoted\".mkv", State::queued, {{"who's", "\"; DROP TABLE jobs; --\n"}});
  record.start();
  record.crashes = 2;
  record.interruptions = 1;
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

TEST_F(SqliteStoreTest, UpgradesAStoreOfTheFirstFormat) {
  const std::filesystem::path old = folder / "old.sqlite";
  must(must(Sqlite::open(old)).script(test::contents_of(TIDEPOOL_STORES "/version-1.sql")));
  const Rows before = must(must(Sqlite::open(old)).query("SELECT id, document FROM jobs"));
  store = must(open_sqlite_store(old));

  ASSERT_EQ(before.size(), 4U);
  for (const Row& row : before) {
    wire::json::object now = to_json(must(store->get(row[0])));
    for (const char* added : {"labels", "webhook", "interruptions", "previous_error"}) {
      now.erase(added);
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

// Lists pass stored JSON on. When this fails, raise `form_version` and then mend it.
TEST_F(SqliteStoreTest, TheFormsVersionFollowsTheForm) {
  Record record{.request = {"a", Engine::automatic, {Output{"b"}}}, .webhook = jobs::Webhook{}};
  record.status = {.effective = Effective{.outputs = {{}}}, .outputs = {{}}, .warnings = {{}}};
  record.error = Error{};
  EXPECT_EQ(std::pair(jobs::form_version, jobs::stored_form(record).size()), std::pair(3L, 1156UL));
}

TEST_F(SqliteStoreTest, FiltersCombine) {
  add("a", State::failed, {{"team", "news"}, {"kind", "clip"}});
  const Record second = add("b", State::queued, {{"team", "news"}});
  add("c", State::succeeded, {{"team", "sport"}, {"kind", "clip"}});
  const Record last = add("d", State::failed, {{"team", "%"}});
  EXPECT_THAT(found({.states = {State::failed, State::queued}}), ElementsAre("d", "b", "a"));
  EXPECT_THAT(found({.labels = {{"team", "news"}}}), ElementsAre("b", "a"));
  EXPECT_THAT(found({.labels = {{"team", "%"}}}), ElementsAre("d"));
  EXPECT_THAT(found({.labels = {{"kind", "clip"}, {"team", "sport"}}}), ElementsAre("c"));
  EXPECT_THAT(found({.states = {State::failed}, .labels = {{"kind", "clip"}}}), ElementsAre("a"));
  EXPECT_THAT(found({.states = {State::running}, .labels = {{"kind", "clip"}}}), ElementsAre());
  EXPECT_THAT(found({.created_after = second.created_at, .created_before = last.created_at}),
              ElementsAre("c", "b"));
  EXPECT_THAT(found({.created_after = last.created_at + 1ms}), ElementsAre());
  EXPECT_THAT(found({.labels = {{"team", "news"}}, .created_before = last.created_at + 1h, .cursor = "2"}),
              ElementsAre("a"));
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

TEST_F(SqliteStoreTest, APageOfLargeJobsEndsEarly) {
  for (const char letter : {'a', 'b', 'c'}) {
    add(std::string(jobs::largest_page.count() / 2, letter));
  }
  const jobs::Page first = must(store->list({}));
  EXPECT_EQ(first.jobs.size(), 2U);
  EXPECT_EQ(found({.cursor = first.next_cursor}).at(0).front(), 'a');
}

TEST_F(SqliteStoreTest, AFinalStateIsForGood) {
  Record record = add("a", State::succeeded);
  record.requeue({});
  EXPECT_EQ(error_of(store->update(record)).code, "job_finished");
  EXPECT_EQ(must(store->get(record.id)).state, State::succeeded);
}

TEST_F(SqliteStoreTest, AKeyLastsAsLongAsItsJobAndAFailedInsertLeavesNothing) {
  Record record = Record::create({"a", Engine::automatic, {Output{"out.mp4"}}});
  record.cancel();
  const jobs::Idempotency key{"key", "request"};
  must(store->insert(record, key));
  EXPECT_EQ(error_of(store->insert(Record::create({}), key)).code, "store_failed");
  must(reopen_after(""));
  EXPECT_THAT(found({}), ElementsAre("a"));
  EXPECT_EQ(must(store->last_event_id()), 1);
  EXPECT_EQ(must(store->recall(key)), record.id);
  EXPECT_EQ(error_of(store->recall({"key", "other"})).code, "idempotency_conflict");
  must(store->remove(record.id));
  EXPECT_EQ(must(store->recall(key)), std::nullopt);
}

TEST_F(SqliteStoreTest, OnlyTheNewestEventsAreKept) {
  add("a");
  add("b");
  must(reopen_after("UPDATE sqlite_sequence SET seq = 10000 WHERE name = 'events'"));
  add("c");
  EXPECT_EQ(must(store->events(0, 1)).at(0).id, 2);
  EXPECT_EQ(must(store->last_event_id()), jobs::events_kept + 1);
}

TEST_F(SqliteStoreTest, ADeliveryIsOwedFromTheJobsEndUntilItIsMadeEvenIfTheJobGoes) {
  const std::string url = "https://hooks.invalid/done?key=secret";
  Record record = Record::submitted({{"a", Engine::automatic, {Output{"out.mp4"}}}, {}, url});
  must(store->insert(record, {}));
  EXPECT_TRUE(must(store->due(jobs::Time::max(), 10)).empty());
  record.cancel();
  must(store->update(record));
  must(reopen_after(""));
  const jobs::Delivery owed = must(store->due(jobs::now(), 10)).at(0);
  EXPECT_EQ(owed.webhook.url, url);
  EXPECT_THAT(owed.body, testing::StartsWith(R"({"id":2,"type":"job.cancelled",)"));
  EXPECT_THAT(owed.body, testing::Not(HasSubstr("secret")));

  const jobs::Time later = jobs::now() + 1h;
  must(store->note_attempt(record.id, {url, jobs::Webhook::State::pending, 1, "refused", later}));
  must(store->update(record));
  EXPECT_EQ(must(store->get(record.id)).webhook.value().last_error, "refused");
  EXPECT_EQ(must(store->list({})).jobs.at(0).json, wire::print(to_json(must(store->get(record.id)))));
  EXPECT_TRUE(must(store->due(later - 1ms, 10)).empty());
  must(store->remove(record.id));
  EXPECT_EQ(must(store->due(later, 10)).at(0).body, owed.body);
  must(store->note_attempt(record.id, {url, jobs::Webhook::State::delivered, 2}));
  EXPECT_TRUE(must(must(Sqlite::open(file)).query("SELECT * FROM webhooks")).empty());
}

TEST_F(SqliteStoreTest, PruningTakesTheOldestFinishedJobsWithTheirLabels) {
  add("a");
  add("b", State::failed, {{"team", "news"}});
  add("c", State::succeeded);
  const Record young = add("d", State::cancelled);
  EXPECT_EQ(must(store->prune(*young.finished_at, 1)), 1U);
  EXPECT_THAT(found({}), ElementsAre("d", "c", "a"));
  EXPECT_EQ(must(store->prune(*young.finished_at, 5)), 1U);
  EXPECT_THAT(found({}), ElementsAre("d", "a"));
  EXPECT_TRUE(must(must(Sqlite::open(file)).query("SELECT * FROM labels")).empty());
}

TEST_F(SqliteStoreTest, TakesNoJobOnceItsFileIsGone) {
  std::filesystem::remove(file);
  EXPECT_THAT(error_of(store->insert(Record::create({}), {})).message, HasSubstr("removed"));
}

TEST_F(SqliteStoreTest, OtherUsersCannotReadIt) {
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms{0600});
}

TEST_F(SqliteStoreTest, UnknownAndRepeatedIdsAreErrors) {
  EXPECT_EQ(error_of(store->get("' OR 1 --")).code, "job_not_found");
  EXPECT_EQ(error_of(store->update(Record::create({}))).code, "job_not_found");
  EXPECT_EQ(error_of(store->insert(add("a"), {})).code, "store_failed");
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
  EXPECT_THAT(inputs(must(store->list({.states = {State::failed}})).jobs), ElementsAre("b"));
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
