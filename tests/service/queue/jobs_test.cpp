// Storing, listing and deleting jobs, with their events and webhooks.
#include "tests/service/queue/contract.h"

namespace tidepool::store {

INSTANTIATE_TEST_SUITE_P(Database, QueueContract, testing::Values(tested_database()));

TEST_P(QueueContract, AJobComesBackWholeAfterReopening) {
  Record record = add("it's \"quoted\".mkv", State::queued, {{"who's", "\"; DROP TABLE jobs; --\n"}});
  record.start();
  record.crashes = 2;
  record.interruptions = 1;
  record.status = {
      .effective = Effective{Engine::va,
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
      .warnings = {{"odd", "something odd"}},
      .input = MediaInfo{"mp4",
                         mib(3),
                         2500ms,
                         VideoTrack{"hevc", 64, 48, {4, 3}, Orientation::rotate_90, Fraction{30, 1}, 10},
                         {{"aac", 2, 48000, "eng"}},
                         {"cover art"},
                         {{"ass"}}}};
  record.finish(fail(Error{"budget_busy", "why", true, "/input", Shortfall{"host", mib(2), mib(1)}}));
  must(store->release(claimed().task, record));

  must(reopen());
  const Record back = must(store->get(record.id));
  EXPECT_EQ(wire::print(to_json(back)), wire::print(to_json(record)));
  EXPECT_EQ(back.status.memory.floor(), record.status.memory.floor());
}

TEST_P(QueueContract, FiltersCombine) {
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

TEST_P(QueueContract, EndedJobsAreListedByTheirEnds) {
  Record slow = job("slow");
  slow.state = State::succeeded;
  slow.created_at = clock;
  slow.finished_at = clock + 1h;
  add(slow);
  add("a", State::failed, {{"team", "news"}});
  add("waits");
  const Record last = add("b", State::succeeded);
  Record twin = job("twin");
  twin.state = State::cancelled;
  twin.created_at = last.created_at;
  twin.finished_at = last.finished_at;
  add(twin);

  constexpr auto finished = jobs::JobOrder::finished;
  std::vector<std::string> paged;
  jobs::JobQuery query{.limit = 1, .order = finished};
  do {
    const jobs::Page page = must(store->list(query));
    paged.push_back(inputs(page.jobs).at(0));
    query.cursor = page.next_cursor;
  } while (!query.cursor.empty());
  EXPECT_THAT(paged, ElementsAre("slow", "twin", "b", "a"));
  EXPECT_THAT(found({.states = {State::succeeded}, .order = finished}), ElementsAre("slow", "b"));
  EXPECT_THAT(found({.labels = {{"team", "news"}}, .order = finished}), ElementsAre("a"));
  EXPECT_THAT(found({.created_before = last.created_at, .order = finished}), ElementsAre("slow", "a"));
  EXPECT_THAT(found({.created_after = last.created_at, .order = finished}), ElementsAre("twin", "b"));
  EXPECT_EQ(error_of(store->list({.cursor = "2", .order = finished})).code, "invalid_query");
}

TEST_P(QueueContract, ASearchLooksAtNamesAndLabelsOnly) {
  const Record first = add("Holiday \"100%\".mkv", State::succeeded);
  for (int i = 0; i < 120; ++i) {
    add("other", State::failed);
  }
  add("https://user:hunter2@media.example/in.mkv");
  add("c", State::failed, {{"album", "holidays"}});
  EXPECT_THAT(found({.search = "HOLIDAY"}), ElementsAre("c", first.request.input));
  EXPECT_THAT(found({.order = jobs::JobOrder::finished, .search = "0%\""}), ElementsAre(first.request.input));
  EXPECT_THAT(found({.search = first.id}), ElementsAre(first.request.input));
  EXPECT_THAT(found({.search = "hunter2"}), IsEmpty());
  EXPECT_THAT(found({.search = "floor_bytes"}), IsEmpty());
  const jobs::Page page = must(store->list({.limit = 1, .search = "holiday"}));
  EXPECT_THAT(inputs(page.jobs), ElementsAre("c"));
  EXPECT_THAT(found({.cursor = page.next_cursor, .search = "holiday"}), ElementsAre(first.request.input));
}

TEST_P(QueueContract, APageOfLargeJobsEndsEarly) {
  for (const char letter : {'a', 'b', 'c'}) {
    add(std::string(jobs::largest_page.count() / 2, letter));
  }
  const jobs::Page first = must(store->list({}));
  EXPECT_EQ(first.jobs.size(), 2U);
  EXPECT_EQ(found({.cursor = first.next_cursor}).at(0).front(), 'a');
}

TEST_P(QueueContract, AFinalStateIsForGood) {
  ClaimedTask claim = started(job("a"));
  claim.record.finish({});
  must(store->release(claim.task, claim.record));
  claim.record.requeue({});
  EXPECT_EQ(error_of(store->release(claim.task, claim.record)).code, "lease_lost");
  EXPECT_EQ(must(store->get(claim.record.id)).state, State::succeeded);
}

TEST_P(QueueContract, AListIgnoresAReplyThatAnotherVersionCached) {
  const Record record = add("a", State::failed);
  const std::string jobs = database->table("jobs");
  database->sql(fmt::format(R"(UPDATE {} SET reply = '"cached"')", jobs));
  EXPECT_EQ(must(store->list({})).jobs.at(0).json, R"("cached")");
  database->sql(fmt::format("UPDATE {} SET reply_version = reply_version + 1", jobs));
  EXPECT_EQ(must(store->list({})).jobs.at(0).json, wire::print(to_json(record)));
}

TEST_P(QueueContract, AKeyLastsAsLongAsItsJobAndAFailedInsertLeavesNothing) {
  Record record = Record::create({"a", Engine::automatic, {Output{"out.mp4"}}});
  record.cancel();
  const jobs::Idempotency key{"key", "request"};
  must(store->enqueue(record, key));
  EXPECT_EQ(error_of(store->enqueue(Record::create({}), key)).code, "idempotency_conflict");
  must(reopen());
  EXPECT_THAT(found({}), ElementsAre("a"));
  EXPECT_EQ(must(store->last_event_id()), 1);
  EXPECT_EQ(must(store->recall(key)), record.id);
  EXPECT_EQ(error_of(store->recall({"key", "other"})).code, "idempotency_conflict");
  must(store->remove(record.id));
  EXPECT_EQ(must(store->recall(key)), std::nullopt);
}

TEST_P(QueueContract, OnlyTheNewestEventsAreKept) {
  add("a");
  add("b");
  database->set_last_event_id(jobs::events_kept);
  add("c");
  EXPECT_EQ(must(store->events(0, 1)).at(0).id, 2);
  EXPECT_EQ(must(store->last_event_id()), jobs::events_kept + 1);
}

TEST_P(QueueContract, ADeliveryIsPendingFromTheJobsEndUntilItIsMadeEvenIfTheJobGoes) {
  const std::string url = "https://hooks.invalid/done?key=secret";
  const Record record =
      Record::submitted({{"a", Engine::automatic, {Output{"out.mp4"}}}, {{"webhook", "{"}}, url});
  must(store->enqueue(record, {}));
  EXPECT_TRUE(must(store->due(jobs::Time::max(), 10)).empty());
  must(store->cancel(record.id));
  must(reopen());
  const jobs::Delivery owed = must(store->due(jobs::now(), 10)).at(0);
  EXPECT_EQ(owed.webhook.url, url);
  EXPECT_THAT(owed.body, testing::StartsWith(R"({"id":2,"type":"job.cancelled",)"));
  EXPECT_THAT(owed.body, testing::Not(HasSubstr("secret")));

  const jobs::Time later = jobs::now() + 1h;
  must(store->note_attempt(record.id, {url, jobs::WebhookState::pending, 1, "refused", later}));
  EXPECT_EQ(must(store->get(record.id)).webhook.value().last_error, "refused");
  EXPECT_EQ(must(store->list({})).jobs.at(0).json, wire::print(to_json(must(store->get(record.id)))));
  EXPECT_TRUE(must(store->due(later - 1ms, 10)).empty());
  must(store->remove(record.id));
  EXPECT_EQ(must(store->due(later, 10)).at(0).body, owed.body);
  must(store->note_attempt(record.id, {url, jobs::WebhookState::delivered, 2}));
  EXPECT_EQ(database->sql("SELECT count(*) FROM " + database->table("webhooks")), "0");
}

TEST_P(QueueContract, PruningTakesTheOldestFinishedJobsWithTheirLabels) {
  add("a");
  add("b", State::failed, {{"team", "news"}});
  add("c", State::succeeded);
  const Record young = add("d", State::cancelled);
  EXPECT_EQ(must(store->prune(*young.finished_at, 1)), 1U);
  EXPECT_THAT(found({}), ElementsAre("d", "c", "a"));
  EXPECT_EQ(must(store->prune(*young.finished_at, 5)), 1U);
  EXPECT_THAT(found({}), ElementsAre("d", "a"));
  EXPECT_EQ(database->sql("SELECT count(*) FROM " + database->table("labels")), "0");
}

TEST_P(QueueContract, UnknownIdsAreErrors) {
  EXPECT_EQ(error_of(store->get("' OR 1 --")).code, "job_not_found");
  EXPECT_EQ(error_of(store->cancel("unknown")).code, "job_not_found");
  EXPECT_EQ(error_of(store->update({}, Record::create({}))).code, "lease_lost");
}

TEST_P(QueueContract, UnfinishedJobsComeOldestFirst) {
  started(job("a"));
  add("b", State::failed);
  add("c");
  EXPECT_THAT(inputs(must(store->unfinished())), ElementsAre("a", "c"));
}

TEST_P(QueueContract, PagesRunNewestFirstAndAreNotShiftedByNewJobs) {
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

TEST_P(QueueContract, ADamagedJobIsNamed) {
  const Record record = add("a");
  database->sql("UPDATE " + database->table("jobs") + " SET document = '{}'");
  EXPECT_EQ(error_of(store->get(record.id)).code, "store_failed");
  EXPECT_THAT(error_of(store->get(record.id)).message, HasSubstr(record.id));
}

TEST_P(QueueContract, AUsersTextMayHoldAnyByte) {
  const std::string odd{"a\0\\\"{,}'b", 9};
  const Record record = Record::submitted({{"a", Engine::automatic, {Output{"out.mp4"}}}, {{"team", odd}}});
  const jobs::Idempotency key{odd, odd + "\xff"};
  must(store->enqueue(record, key));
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

TEST_P(QueueContract, EachChangeOfStateIsOneEvent) {
  EXPECT_EQ(must(store->last_event_id()), 0);
  Record record = add("a");
  const jobs::Task task = claimed().task;
  record.start();
  must(store->update(task, record));
  record.publication = jobs::Publication{.receipt = "receipt"};
  must(store->update(task, record));
  EXPECT_EQ(must(store->get(record.id)).publication.value().receipt, "receipt");
  EXPECT_EQ(error_of(store->remove(record.id)).code, "job_unfinished");
  record.finish({});
  must(store->release(task, record));
  must(store->try_writing());
  must(store->remove(record.id));

  std::vector<std::string> events;
  for (const jobs::JobEvent& event : must(store->events(0, 10))) {
    EXPECT_EQ(event.job_id, record.id);
    events.push_back(std::to_string(event.id.value()) + " " + event.type);
  }
  EXPECT_THAT(events, ElementsAre("1 job.queued", "2 job.running", "3 job.succeeded", "4 job.deleted"));
  EXPECT_EQ(must(store->events(2, 1)).at(0).job, wire::print(to_json(record)));
}

}  // namespace tidepool::store
