// Opening the databases of earlier versions, and keeping the secrets in a key's request off the disk.
#include "service/node/job_service.h"
#include "tests/service/queue/contract.h"
#include "tests/support/service/fake_workers.h"

namespace tidepool::store {
namespace {

namespace json = wire::json;

std::string text_of(const json::value& object, std::string_view name) {
  return std::string{object.at(name).as_string()};
}

/// Expects `now` to have all that `before` has. Later releases may add members.
void expect_kept(const json::value& before, const json::value& now, const std::string& path = "") {
  if (before.is_object() && now.is_object()) {
    for (const json::key_value_pair& member : before.get_object()) {
      expect_kept(member.value(), now.at(member.key()), path + '/' + std::string{member.key()});
    }
  } else if (before.is_array() && now.is_array() && before.get_array().size() == now.get_array().size()) {
    for (std::size_t i = 0; i < before.get_array().size(); ++i) {
      expect_kept(before.at(i), now.at(i), path + '/' + std::to_string(i));
    }
  } else {
    EXPECT_EQ(wire::print(now), wire::print(before)) << path;
  }
}

json::value restore(int version, TestDatabase& database, std::unique_ptr<jobs::JobQueue>& store) {
  store.reset();
  json::value replies = must(wire::parse(test::contents_of(database.restore(version))));
  // Only the first release kept requests whole.
  EXPECT_EQ(database.bytes_of_keys().find("spent-") != std::string::npos, version == 0);
  store = must(database.open());
  return replies;
}

class QueueUpgrade : public testing::WithParamInterface<std::tuple<DatabaseKind, int>>, public QueueFixture {
 protected:
  QueueUpgrade() : QueueFixture(std::get<0>(GetParam()).make()) {}

  const std::string new_schema = database->schema();
  const json::value release = restore(std::get<1>(GetParam()), *database, store);
};

INSTANTIATE_TEST_SUITE_P(Versions, QueueUpgrade,
                         testing::Combine(testing::Values(tested_database()), testing::Values(0, 1)));

TEST_P(QueueUpgrade, TheTablesAreThoseOfANewDatabase) {
  EXPECT_THAT(new_schema, HasSubstr("host_floor"));
  EXPECT_EQ(database->schema(), new_schema);
}

TEST_P(QueueUpgrade, ItsQueuedAndRunningJobsFinish) {
  const std::vector<Record> unfinished = must(store->unfinished());
  EXPECT_EQ(error_of(store->enqueue(job("a"), {}, {"queued.mp4"})).code, "output_conflict");
  EXPECT_EQ(task_of(unfinished.at(1).id).priority, 3);
  EXPECT_EQ(task_of(unfinished.at(1).id).need.demand(), unfinished.at(1).status.memory.floor());
  if (store->is_shared()) {
    database->expire_leases();
  }
  const test::ScratchFolder media;
  const Budget budget{{gib(4), {}}};
  test::FakeWorkers workers{budget};
  const auto node = must(jobs::JobService::start(
      *store, workers, must(jobs::MediaRoot::open(media.path(), [](const Job&) { return Result<>{}; })),
      budget, {.max_jobs = 2, .name = "one"}));
  for (const Record& before : unfinished) {
    workers.end(before.request.input);
    ASSERT_TRUE(eventually([&] { return is_final(must(store->get(before.id)).state); }));
    const Record after = must(store->get(before.id));
    EXPECT_EQ(after.state, State::succeeded);
    EXPECT_EQ(after.interruptions, before.state == State::running ? 1U : 0U);
  }
  EXPECT_EQ(must(store->queued_count()), 0U);
  must(store->enqueue(job("a"), {}, {"queued.mp4"}));
}

TEST_P(QueueUpgrade, ItOpensWhole) {
  const json::array& jobs = release.at("jobs").as_array();
  const jobs::Page page = must(store->list({}));
  ASSERT_EQ(page.jobs.size(), jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    json::object before = jobs[i].as_object();
    if (before.at("finished_at").is_null()) {
      // The reply had these from the running service, and not from the store.
      for (const char* live : {"waiting", "progress", "memory"}) {
        before.erase(live);
      }
    }
    expect_kept(before, must(wire::parse(page.jobs[i].json)));
    EXPECT_EQ(page.jobs[i].json, wire::print(to_json(must(store->get(page.jobs[i].id)))));
  }

  json::array events;
  for (const jobs::JobEvent& event : must(store->events(0, 100))) {
    events.push_back(json::array{event.id.value(), event.type, event.job_id});
  }
  EXPECT_EQ(events, release.at("events"));
  EXPECT_THAT(found({.labels = {{"team", "n\u00e9ws"}}}), testing::ElementsAre("clip.mkv"));
  EXPECT_THAT(inputs(must(store->unfinished())),
              testing::ElementsAre("long.mkv", testing::HasSubstr("user:needed@")));
  const std::vector<jobs::Delivery> due = must(store->due(jobs::now() + std::chrono::years{100}, 10));
  ASSERT_EQ(due.size(), 1U);
  const std::int64_t event = must(wire::parse(due[0].body)).at("id").to_number<std::int64_t>();
  EXPECT_EQ(due[0].body, must(store->events(event - 1, 1)).at(0).json());
}

TEST_P(QueueUpgrade, ItsKeysStillReplayAndLoseTheirSecrets) {
  EXPECT_FALSE(holds("spent-"));
  for (const json::value& request : release.at("requests").as_array()) {
    const std::string key = text_of(request, "key");
    json::value body = request.at("body");
    EXPECT_EQ(must(store->recall(must(jobs::Idempotency::of(key, body)))), text_of(request, "id"));
    body.at("input").as_string().insert(7, "x");
    EXPECT_EQ(test::error_of(store->recall(must(jobs::Idempotency::of(key, body)))).code,
              "idempotency_conflict");
  }

  // `tidepool submit` sends the job's whole form, with the fields that were added since.
  const json::value& typed = release.at("submitted_by_the_program");
  json::value form = wire::to_json(must(store->get(text_of(typed, "id"))).request);
  form.as_object()["labels"] = json::object{};
  const jobs::Idempotency key = must(jobs::Idempotency::of(text_of(typed, "key"), form));
  EXPECT_EQ(must(store->recall(key)), text_of(typed, "id"));
  must(store->remove(text_of(typed, "id")));
  EXPECT_EQ(database->sql("SELECT count(*) FROM " + database->table("idempotency_keys")),
            std::to_string(release.at("requests").as_array().size()));
}

TEST_P(QueueContract, AKeysRequestIsNotStored) {
  must(store->enqueue(jobs::Record::create({}),
                      jobs::Idempotency{"the-key", "https://user:hush@host.invalid/"}));
  EXPECT_TRUE(holds("the-key"));
  EXPECT_FALSE(holds("hush"));
}

}  // namespace
}  // namespace tidepool::store
