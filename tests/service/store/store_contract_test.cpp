// What every `JobStore` must do. Each store's own test file instantiates it.
#include "tests/service/store/store_contract.h"

namespace tidepool::store {

using namespace std::chrono_literals;
using jobs::Record;
using jobs::State;
using test::error_of;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_P(StoreContract, AJobComesBackWholeAfterReopening) {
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

  must(reopen());
  const Record back = must(store->get(record.id));
  EXPECT_EQ(wire::print(to_json(back)), wire::print(to_json(record)));
  EXPECT_EQ(back.status.memory.floor(), record.status.memory.floor());
}

TEST_P(StoreContract, FiltersCombine) {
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

TEST_P(StoreContract, APageOfLargeJobsEndsEarly) {
  for (const char letter : {'a', 'b', 'c'}) {
    add(std::string(jobs::largest_page.count() / 2, letter));
  }
  const jobs::Page first = must(store->list({}));
  EXPECT_EQ(first.jobs.size(), 2U);
  EXPECT_EQ(found({.cursor = first.next_cursor}).at(0).front(), 'a');
}

TEST_P(StoreContract, AFinalStateIsForGood) {
  Record record = add("a", State::succeeded);
  record.requeue({});
  EXPECT_EQ(error_of(store->update(record)).code, "job_finished");
  EXPECT_EQ(must(store->get(record.id)).state, State::succeeded);
}

TEST_P(StoreContract, AKeyLastsAsLongAsItsJobAndAFailedInsertLeavesNothing) {
  Record record = Record::create({"a", Engine::automatic, {Output{"out.mp4"}}});
  record.cancel();
  const jobs::Idempotency key{"key", "request"};
  must(store->insert(record, key));
  EXPECT_EQ(error_of(store->insert(Record::create({}), key)).code, "store_failed");
  must(reopen());
  EXPECT_THAT(found({}), ElementsAre("a"));
  EXPECT_EQ(must(store->last_event_id()), 1);
  EXPECT_EQ(must(store->recall(key)), record.id);
  EXPECT_EQ(error_of(store->recall({"key", "other"})).code, "idempotency_conflict");
  must(store->remove(record.id));
  EXPECT_EQ(must(store->recall(key)), std::nullopt);
}

TEST_P(StoreContract, OnlyTheNewestEventsAreKept) {
  add("a");
  add("b");
  place->set_last_event_id(jobs::events_kept);
  add("c");
  EXPECT_EQ(must(store->events(0, 1)).at(0).id, 2);
  EXPECT_EQ(must(store->last_event_id()), jobs::events_kept + 1);
}

TEST_P(StoreContract, ADeliveryIsOwedFromTheJobsEndUntilItIsMadeEvenIfTheJobGoes) {
  const std::string url = "https://hooks.invalid/done?key=secret";
  Record record = Record::submitted({{"a", Engine::automatic, {Output{"out.mp4"}}}, {}, url});
  must(store->insert(record, {}));
  EXPECT_TRUE(must(store->due(jobs::Time::max(), 10)).empty());
  record.cancel();
  must(store->update(record));
  must(reopen());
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
  EXPECT_EQ(place->sql("SELECT count(*) FROM " + place->table("webhooks")), "0");
}

TEST_P(StoreContract, PruningTakesTheOldestFinishedJobsWithTheirLabels) {
  add("a");
  add("b", State::failed, {{"team", "news"}});
  add("c", State::succeeded);
  const Record young = add("d", State::cancelled);
  EXPECT_EQ(must(store->prune(*young.finished_at, 1)), 1U);
  EXPECT_THAT(found({}), ElementsAre("d", "c", "a"));
  EXPECT_EQ(must(store->prune(*young.finished_at, 5)), 1U);
  EXPECT_THAT(found({}), ElementsAre("d", "a"));
  EXPECT_EQ(place->sql("SELECT count(*) FROM " + place->table("labels")), "0");
}

TEST_P(StoreContract, UnknownAndRepeatedIdsAreErrors) {
  EXPECT_EQ(error_of(store->get("' OR 1 --")).code, "job_not_found");
  EXPECT_EQ(error_of(store->update(Record::create({}))).code, "job_not_found");
  EXPECT_EQ(error_of(store->insert(add("a"), {})).code, "store_failed");
}

TEST_P(StoreContract, UnfinishedJobsComeOldestFirst) {
  add("a", State::running);
  add("b", State::failed);
  add("c");
  EXPECT_THAT(inputs(must(store->unfinished())), ElementsAre("a", "c"));
}

TEST_P(StoreContract, PagesRunNewestFirstAndAreNotShiftedByNewJobs) {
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

TEST_P(StoreContract, ADamagedJobIsNamed) {
  const Record record = add("a");
  place->sql("UPDATE " + place->table("jobs") + " SET document = '{}'");
  EXPECT_THAT(error_of(store->get(record.id)).message, HasSubstr(record.id + " is damaged"));
}

TEST_P(StoreContract, AUsersTextMayHoldAnyByte) {
  const std::string odd{"a\0\\\"{,}'b", 9};
  const Record record = Record::submitted({{"a", Engine::automatic, {Output{"out.mp4"}}}, {{"team", odd}}});
  const jobs::Idempotency key{odd, odd + "\xff"};
  must(store->insert(record, key));
  EXPECT_EQ(must(store->get(record.id)).labels, record.labels);
  EXPECT_EQ(must(store->recall(key)), record.id);
  EXPECT_EQ(must(store->recall({"a", key.request})), std::nullopt);
  EXPECT_THAT(found({.labels = {{"team", odd}}}), ElementsAre("a"));
  EXPECT_THAT(found({.labels = {{"team", "a"}}}), ElementsAre());
  EXPECT_THAT(found({.labels = {{"\xff", ""}}}), ElementsAre());
  for (const std::string& id : {record.id + '\0', std::string{"\xff"}, std::string{}}) {
    EXPECT_EQ(error_of(store->get(id)).code, "job_not_found");
    EXPECT_EQ(error_of(store->remove(id)).code, "job_not_found");
  }
}

TEST_P(StoreContract, EachChangeOfStateIsOneEvent) {
  EXPECT_EQ(must(store->last_event_id()), 0);
  Record record = add("a");
  record.start();
  must(store->update(record));
  record.publication = jobs::Publication{.receipt = "receipt"};
  must(store->update(record));
  EXPECT_EQ(must(store->get(record.id)).publication.value().receipt, "receipt");
  EXPECT_EQ(error_of(store->remove(record.id)).code, "job_unfinished");
  record.finish({});
  must(store->update(record));
  must(store->try_writing());
  must(store->remove(record.id));

  std::vector<std::string> events;
  for (const jobs::Event& event : must(store->events(0, 10))) {
    EXPECT_EQ(event.job_id, record.id);
    events.push_back(std::to_string(event.id.value()) + " " + event.type);
  }
  EXPECT_THAT(events, ElementsAre("1 job.queued", "2 job.running", "3 job.succeeded", "4 job.deleted"));
  EXPECT_EQ(must(store->events(2, 1)).at(0).job, wire::print(to_json(record)));
}

}  // namespace tidepool::store
