#include <atomic>
#include <future>
#include <set>

#include <fmt/core.h>

#include "service/store/postgres/connection.h"
#include "service/store/postgres/store.h"
#include "service/webhooks/sender.h"
#include "tests/service/store/store_contract.h"
#include "tests/support/service/postgres_server.h"

namespace tidepool::store {
namespace {

using namespace std::chrono_literals;
using cluster::Claim;
using cluster::Offer;
using cluster::SharedStore;
using jobs::Record;
using jobs::State;
using test::error_of;
using test::eventually;
using test::must;
using test::PostgresServer;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

PostgresServer& server() {
  static PostgresServer one;
  return one;
}

/// A schema is much quicker to make than a database.
std::string new_schema() {
  static const std::string database = server().new_database();
  static int count = 0;
  PostgresServer::sql(database, fmt::format("CREATE SCHEMA s{}", ++count));
  return fmt::format("{}?options=-csearch_path%3Ds{}", database, count);
}

struct PostgresPlace final : Place {
  static std::unique_ptr<Place> make() { return std::make_unique<PostgresPlace>(); }

  Result<std::unique_ptr<jobs::JobStore>> open() override { return open_postgres_store(url); }
  std::string sql(const std::string& statement) override { return PostgresServer::sql(url, statement); }
  [[nodiscard]] std::string table(const std::string& name) const override { return "tidepool_" + name; }
  void set_last_event_id(std::int64_t id) override {
    sql(fmt::format("UPDATE tidepool_counters SET last_event = {}", id));
  }

  std::string url = new_schema();
};

INSTANTIATE_TEST_SUITE_P(Postgres, StoreContract,
                         testing::Values(StoreKind{"PostgreSQL", PostgresPlace::make}));

Record job(const std::string& input, Limits floors = {mib(1), {}}, std::int32_t priority = 0) {
  Record record = Record::create({input, Engine::automatic, {Output{"out.mp4"}}});
  record.request.priority = priority;
  record.status.memory.host.floor = floors.host;
  record.status.memory.device.floor = floors.device;
  return record;
}

Offer offer(const std::string& node = "a", Limits room = {gib(1), gib(1)}) {
  return {node, node + "/1", {Engine::automatic}, {gib(1), gib(1)}, {gib(4), gib(4)}, room, {}, 1h};
}

cluster::Heartbeat heartbeat(const std::string& node, std::vector<cluster::News> news = {}) {
  return {node, "first", "report", std::move(news), 1h};
}

/// Runs `work` on that many threads at once, and gives each its number.
void together(int count, const std::function<void(int)>& work) {
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.push_back(std::async(std::launch::async, work, i));
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

class SharedStoreTest : public testing::Test {
 protected:
  Record add(Record record, const std::vector<std::string>& outputs = {}) {
    must(store->enqueue(record, {}, outputs, 10'000));
    return record;
  }

  /// The input of the job that it gets, which `peek` must have foretold; empty if it gets none.
  std::string take(const Offer& from) {
    const std::optional<cluster::Candidate> foretold = must(store->peek(from));
    const std::optional<Claim> claim = must(store->claim(from));
    EXPECT_EQ(foretold ? foretold->job_id : "", claim ? claim->lease.job_id : "");
    return claim ? claim->record.request.input : "";
  }

  Claim claimed(const std::string& node = "a") { return must(store->claim(offer(node))).value(); }

  Claim started(Record record, const std::string& node = "a") {
    add(std::move(record));
    Claim claim = claimed(node);
    claim.record.start();
    must(store->hold(claim.lease, claim.record));
    return claim;
  }

  void run_out() {
    sql("UPDATE tidepool_queue SET lease_until = now() - interval '1 second' WHERE node IS NOT NULL");
  }

  std::string sql(const std::string& statement) { return PostgresServer::sql(url, statement); }
  std::unique_ptr<SharedStore> another() { return must(open_postgres_store(url)); }
  cluster::Standing standing(const std::string& id) { return must(store->standings({id})).at(id); }

  std::string url = new_schema();
  std::unique_ptr<SharedStore> store = another();
};

TEST_F(SharedStoreTest, EnqueueRefusesAUsedKeyAndAFullQueueAndMayBeRepeated) {
  const Record first = job("a");
  const jobs::Idempotency key{"key", "request"};
  must(store->enqueue(first, key, {"a"}, 1));
  must(store->enqueue(first, key, {"a"}, 1));
  EXPECT_EQ(error_of(store->enqueue(job("b"), key, {"a"}, 1)).code, "idempotency_conflict");
  EXPECT_EQ(error_of(store->enqueue(job("b"), {}, {"a"}, 1)).message, "the queue is full: max_queued is 1");
  EXPECT_EQ(must(store->last_event_id()), 1);

  Claim claim = claimed();
  EXPECT_EQ(error_of(store->enqueue(job("b"), {}, {}, 1)).code, "queue_full");
  claim.record.start();
  must(store->hold(claim.lease, claim.record));
  const Record second = job("b");
  must(store->enqueue(second, {}, {}, 1));
  claim.record.requeue({});
  must(store->release(claim.lease, claim.record, {}));
  EXPECT_EQ(error_of(store->enqueue(job("c"), {}, {}, 2)).code, "queue_full");
  must(store->cancel(second.id));
  must(store->enqueue(job("c"), {}, {}, 2));
}

TEST_F(SharedStoreTest, AnOutputConflictsWithItselfItsFoldersAndWhatIsBeneathIt) {
  const Record first = add(job("a"), {"out/hls", "s3://bucket/films/a.mp4", "/root/\xff"});
  for (const char* path : {"out/hls", "out", "out/hls/0/index.m3u8", "s3://bucket/films", "/root/\xff/a"}) {
    const Error error = error_of(store->enqueue(job("b"), {}, {"free", path}, 10));
    EXPECT_EQ(error.code, "output_conflict");
    EXPECT_EQ(error.message, fmt::format("job {}, which is queued, needs the path '{}' too", first.id, path));
    EXPECT_EQ(error.field, "/outputs/1/path");
  }
  add(job("b"), {"free", "out/hls2", "out/hl", "s3://bucket/films/b.mp4", "s3://other/films", "/root/\xfe"});
  must(store->cancel(first.id));
  add(job("c"), {"out/hls/a"});
}

TEST_F(SharedStoreTest, OfRacingSubmissionsOnlyThoseThatMayAreAccepted) {
  std::atomic<int> with_path = 0;
  std::atomic<int> with_key = 0;
  together(8, [&](int number) {
    const auto own = another();
    with_path += own->enqueue(job("a"), {}, {number % 2 == 0 ? "out" : "out/a"}, 10).has_value();
    with_key += own->enqueue(job("b"), jobs::Idempotency{"key", "request"}, {}, 10).has_value();
    for (int i = 0; i < 3; ++i) {
      EXPECT_THAT(error_of(own->enqueue(job("c"), {}, {}, 9)).code, testing::AnyOf("none", "queue_full"));
    }
  });
  EXPECT_EQ(with_path, 1);
  EXPECT_EQ(with_key, 1);
  EXPECT_EQ(must(store->unfinished()).size(), 9U);
}

TEST_F(SharedStoreTest, TimesFilterExactlyThoughTheNodesClocksDiffer) {
  const std::vector<int> seconds{1, 5, 2, 6, 3, 7, 7, 12, 9, 20};
  for (const int second : seconds) {
    Record record = job(std::to_string(second));
    record.created_at = jobs::Time{second * 1s};
    add(record);
  }
  for (int limit = 0; limit < 22; ++limit) {
    const jobs::Time time{limit * 1s};
    const auto before = std::ranges::count_if(seconds, [&](int second) { return second < limit; });
    EXPECT_EQ(std::ssize(must(store->list({.created_before = time})).jobs), before);
    EXPECT_EQ(std::ssize(must(store->list({.created_after = time})).jobs), std::ssize(seconds) - before);
  }
}

TEST_F(SharedStoreTest, ClaimsGoByPriorityAndThenByArrivalAndMakeNoEvent) {
  add(job("lowest", {}, INT32_MIN));
  add(job("first"));
  const Record second = add(job("second"));
  add(job("urgent", {}, INT32_MAX));
  Offer picky = offer();
  picky.least_priority = 0;
  EXPECT_EQ(must(store->peek(picky)).value().priority, INT32_MAX);
  for (const char* next : {"urgent", "first", "second", ""}) {
    EXPECT_EQ(take(picky), next);
  }
  EXPECT_EQ(take(offer()), "lowest");
  EXPECT_EQ(must(store->get(second.id)).state, State::queued);
  EXPECT_EQ(standing(second.id).node, "a");
  EXPECT_EQ(must(store->last_event_id()), 4);
}

TEST_F(SharedStoreTest, ANodeTakesOnlyWhatItsEnginesAndItsRoomSuit) {
  Record on_gpu = job("nvidia");
  on_gpu.request.engine = Engine::nvidia;
  add(on_gpu);
  add(job("host", {mib(101), {}}));
  add(job("device", {mib(1), mib(11)}));
  add(job("exact", {mib(100), mib(10)}));
  Offer small = offer("a", {mib(100), mib(10)});
  EXPECT_EQ(must(store->peek(small)).value().need, small.room);
  EXPECT_EQ(take(small), "exact");
  EXPECT_EQ(take(small), "");
  small.engines.push_back(Engine::nvidia);
  EXPECT_EQ(take(small), "nvidia");
  EXPECT_EQ(take(offer("a", {Bytes::overflow(), Bytes::overflow()})), "host");
}

TEST_F(SharedStoreTest, FloorsAreDoubtedAboveEveryNodeOrOnceAnotherHasAssessedThem) {
  add(job("for the large node", {gib(2), {}}));
  add(job("for none", {mib(1), gib(5)}));
  const Offer full = offer("a", {});
  EXPECT_EQ(must(store->peek(full)).value().need, Limits{});
  EXPECT_EQ(take(full), "for none");
  EXPECT_EQ(take(offer()), "");

  Offer large = offer("large", {gib(4), {}});
  large.limits = large.largest;
  const Claim claim = must(store->claim(large)).value();
  must(store->release(claim.lease, claim.record, {{large.assessor, {{}, "no such codec"}}}));
  EXPECT_EQ(take(large), "");
  EXPECT_EQ(take(full), "for the large node");
}

TEST_F(SharedStoreTest, AssessmentsAddUpAndAreForgottenWhenARunEnds) {
  const std::string id = add(job("a")).id;
  Claim claim = claimed();
  must(store->release(claim.lease, claim.record, {{"a/1", {{mib(500), mib(2)}, ""}}}));
  EXPECT_EQ(take(offer("a", {mib(499), gib(1)})), "");
  EXPECT_EQ(must(store->peek(offer())).value().need, (Limits{mib(500), mib(2)}));
  claim = claimed("b");
  must(store->release(claim.lease, claim.record, {{"b/1", {{}, "it's \"no\""}}}));
  EXPECT_EQ(standing(id).assessments.at("a/1").need.device, mib(2));
  EXPECT_EQ(standing(id).assessments.at("b/1").refusal, "it's \"no\"");

  claim = claimed();
  claim.record.start();
  must(store->hold(claim.lease, claim.record));
  claim.record.requeue({});
  claim.record.status.memory.host.floor = mib(700);
  must(store->release(claim.lease, claim.record, {{"c/1", {}}}));
  EXPECT_THAT(standing(id).assessments, ElementsAre(testing::Key("c/1")));
  EXPECT_EQ(must(store->peek(offer("b"))).value().need.host, mib(700));
}

TEST_F(SharedStoreTest, SmallJobsAreFoundInOrderBehindManyLargeOnes) {
  // Few shapes, and then more than are looked at one by one.
  for (const int shapes : {3, 1100}) {
    sql(fmt::format(
        "INSERT INTO tidepool_queue (sequence, id, state, rank, created_at, engine, host_floor, device_floor)"
        " SELECT -{0} * 10000 - i, {0} * 10000 + i, 'queued', -5, 0, 'auto', 500000000 + i % {0}, 0"
        " FROM generate_series(1, 1100) i",
        shapes));
    add(job("second", {mib(3), {}}));
    add(job("third", {mib(2), {}}));
    add(job("fourth", {mib(3), {}}));
    add(job("first", {mib(4), {}}, 1));
    for (const char* next : {"first", "second", "third", "fourth", ""}) {
      EXPECT_EQ(take(offer("a", {mib(10), {}})), next);
    }
  }
}

TEST_F(SharedStoreTest, AClaimPassesOverAJobThatIsBeingClaimed) {
  const Record locked = add(job("locked"));
  for (int i = 0; i < 110; ++i) {
    add(job("large", {gib(1), {}}));
  }
  add(job("far behind"));
  Postgres rival = must(Postgres::open(url, {}));
  must(rival.script(fmt::format("BEGIN; SELECT FROM tidepool_queue WHERE id = '{}' FOR UPDATE", locked.id),
                    {}));
  const Offer small = offer("a", {mib(1), {}});
  EXPECT_EQ(must(store->claim(small)).value().record.request.input, "far behind");
  EXPECT_FALSE(must(store->claim(small)));
  must(rival.script("ROLLBACK", {}));
  EXPECT_EQ(take(small), "locked");
}

TEST_F(SharedStoreTest, NoJobIsClaimedTwiceAndAReaderMissesNoEvent) {
  constexpr int count = 200;
  for (int i = 0; i < count; ++i) {
    add(job("a"));
  }
  std::mutex mutex;
  std::multiset<std::string> taken;
  std::atomic<int> claimers = 8;
  std::int64_t last = count;
  together(claimers + 1, [&](int number) {
    const auto own = another();
    if (number == 0) {
      EXPECT_TRUE(eventually([&] {
        const bool done = claimers == 0;
        for (const jobs::Event& event : must(own->events(last, 1000))) {
          EXPECT_EQ(event.id, ++last);
        }
        return done;
      }));
      return;
    }
    while (std::optional<Claim> claim = must(own->claim(offer(std::to_string(number))))) {
      claim->record.start();
      must(own->hold(claim->lease, claim->record));
      claim->record.finish({});
      must(own->release(claim->lease, claim->record, {}));
      const std::scoped_lock lock{mutex};
      taken.insert(claim->lease.job_id);
    }
    --claimers;
  });
  EXPECT_EQ(taken.size(), count);
  EXPECT_EQ(std::set(taken.begin(), taken.end()).size(), count);
  EXPECT_EQ(last, 3 * count);
  EXPECT_EQ(sql("SELECT queued FROM tidepool_counters"), "0");
}

TEST_F(SharedStoreTest, ALeaseThatHasRunOutHoldsUntilItIsTakenOver) {
  Claim old = started(job("a"));
  EXPECT_FALSE(must(store->take_over("b", 1ms)));
  run_out();
  EXPECT_THAT(must(store->beat(heartbeat("a", {{old.lease, "news"}}))).lost, IsEmpty());
  EXPECT_FALSE(must(store->take_over("b", 1ms)));
  run_out();
  must(store->hold(old.lease, old.record));
  EXPECT_EQ(take(offer("b")), "");

  Claim claim = must(store->take_over("b", 1ms)).value();
  EXPECT_GT(claim.lease.number, old.lease.number);
  EXPECT_EQ(claim.record.state, State::running);
  EXPECT_EQ(standing(old.record.id).node, "b");
  EXPECT_EQ(standing(old.record.id).news, "");
  EXPECT_THAT(must(store->beat(heartbeat("a", {{old.lease}}))).lost, ElementsAre(old.lease));
  EXPECT_EQ(error_of(store->hold(old.lease, old.record)).code, "lease_lost");
  old.record.finish({});
  EXPECT_EQ(error_of(store->release(old.lease, old.record, {})).code, "lease_lost");

  claim.record.requeue({});
  must(store->release(claim.lease, claim.record, {}));
  EXPECT_EQ(error_of(store->release(claim.lease, claim.record, {})).code, "lease_lost");
  EXPECT_EQ(error_of(store->hold(claim.lease, claim.record)).code, "lease_lost");
  EXPECT_GT(claimed().lease.number, claim.lease.number);
}

TEST_F(SharedStoreTest, AWriteThatArrivesAfterALaterOneDoesNothing) {
  Claim claim = started(job("a"));
  sql("UPDATE tidepool_queue SET turn = turn + 3600000000000");
  claim.record.crashes = 1;
  must(store->hold(claim.lease, claim.record));
  EXPECT_EQ(must(store->get(claim.record.id)).crashes, 0U);
}

TEST_F(SharedStoreTest, HoldersHaveALeasesTimeAfterTheServerStartsUnlessTheyHaveJoinedAgain) {
  started(job("a"));
  add(job("b"));
  claimed("b");
  run_out();
  EXPECT_FALSE(must(store->take_over("c", 1h)));
  must(store->join(heartbeat("b")));
  EXPECT_EQ(must(store->take_over("c", 1h)).value().record.request.input, "b");
  EXPECT_FALSE(must(store->take_over("c", 1h)));
}

TEST_F(SharedStoreTest, ANodeThatWasCutOffWaitsBeforeItTakesOver) {
  started(job("a"));
  run_out();
  must(store->join(heartbeat("b")));
  sql("UPDATE tidepool_nodes SET alive_until = now()");
  EXPECT_FALSE(must(store->take_over("b", 1ms)));
  must(store->beat(heartbeat("b")));
  EXPECT_EQ(sql("SELECT back_at = seen_at FROM tidepool_nodes"), "t");
  sql("UPDATE tidepool_nodes SET back_at = now() + interval '1 hour'");
  EXPECT_FALSE(must(store->take_over("b", 1ms)));
  sql("UPDATE tidepool_nodes SET back_at = now() - interval '1 second'");
  EXPECT_TRUE(must(store->take_over("b", 1ms)));
}

TEST_F(SharedStoreTest, CancellingAQueuedJobEndsItAndItsLease) {
  Record record = job("a");
  record.webhook = jobs::Webhook{"https://hooks.invalid/"};
  add(record);
  const Claim claim = claimed();
  must(store->cancel(record.id));
  must(store->cancel(record.id));

  const Record stored = must(store->get(record.id));
  record.cancel();
  record.finished_at = stored.finished_at;
  record.webhook->next_attempt_at = stored.finished_at;
  EXPECT_EQ(must(store->list({})).jobs.at(0).json, jobs::stored_form(record));
  const std::vector<jobs::Event> events = must(store->events(1, 10));
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(events[0].type, "job.cancelled");
  EXPECT_EQ(must(store->due(jobs::now(), 10)).at(0).body, events[0].json());
  EXPECT_EQ(error_of(store->hold(claim.lease, claim.record)).code, "lease_lost");
  EXPECT_THAT(must(store->beat(heartbeat("a", {{claim.lease}}))).lost, ElementsAre(claim.lease));
  EXPECT_THAT(must(store->standings({record.id, "\xff", "\"\\"})), IsEmpty());
  EXPECT_EQ(error_of(store->cancel("unknown")).code, "job_not_found");
}

TEST_F(SharedStoreTest, ACancelledRunCanNeitherBeginToPublishNorGoBackToTheQueue) {
  Claim claim = started(job("a"));
  Record& record = claim.record;
  must(store->cancel(record.id));
  must(store->hold(claim.lease, record));
  EXPECT_TRUE(must(store->get(record.id)).cancelling);
  EXPECT_TRUE(must(store->unfinished()).at(0).cancelling);
  EXPECT_THAT(must(store->beat(heartbeat("a", {{claim.lease}}))).cancelled, ElementsAre(record.id));

  Record again = record;
  again.requeue({});
  EXPECT_EQ(error_of(store->release(claim.lease, again, {})).code, "cancelled");
  record.publication = jobs::Publication{};
  EXPECT_EQ(error_of(store->hold(claim.lease, record)).code, "cancelled");
  run_out();
  claim = must(store->take_over("b", 1ms)).value();
  EXPECT_TRUE(record.cancelling);
  record.publication = jobs::Publication{};
  must(store->hold(claim.lease, record));
  record.finish({});
  must(store->release(claim.lease, record, {}));
  must(store->cancel(record.id));
  EXPECT_EQ(must(store->get(record.id)).state, State::succeeded);
  EXPECT_FALSE(must(store->get(record.id)).cancelling);
}

TEST_F(SharedStoreTest, ACancelThatRacesWithAStartIsNeverLost) {
  for (int round = 0; round < 30; ++round) {
    const std::string id = add(job("a")).id;
    Claim claim = claimed();
    claim.record.start();
    Result<> start;
    together(2, [&](int number) {
      if (number == 0) {
        must(store->cancel(id));
      } else {
        start = store->hold(claim.lease, claim.record);
      }
    });
    const Record record = must(store->get(id));
    EXPECT_EQ(record.state, start ? State::running : State::cancelled);
    EXPECT_EQ(record.cancelling, start.has_value());
  }
}

TEST_F(SharedStoreTest, NewsLastsUntilThereIsMoreOrTheLeaseEnds) {
  Claim claim = started(job("a"));
  const std::string text{"a\0\xff", 3};
  must(store->beat(heartbeat("a", {{claim.lease, text}})));
  must(store->beat(heartbeat("a", {{claim.lease, ""}})));
  must(store->hold(claim.lease, claim.record));
  EXPECT_EQ(standing(claim.record.id).news, text);
  claim.record.requeue({});
  must(store->release(claim.lease, claim.record, {}));
  EXPECT_EQ(standing(claim.record.id).news, "");
  EXPECT_EQ(standing(claim.record.id).node, "");
}

TEST_F(SharedStoreTest, TheBacklogGroupsQueuedJobsThatAreAlike) {
  started(job("running"));
  jobs::Time time{};
  for (const Bytes floor : {mib(1), mib(1), mib(2), mib(1)}) {
    Record record = job("a", {floor, mib(3)});
    record.created_at = time += 1s;
    add(record);
  }
  const Claim claim = claimed();
  must(store->release(claim.lease, claim.record, {{"a/1", {{}, "no"}}}));
  std::vector<std::string> groups;
  for (const cluster::Backlog& group : must(store->backlog())) {
    EXPECT_EQ(group.need.device, mib(3));
    groups.push_back(fmt::format("{} of {} since {}, {} assessed", group.count, to_string(group.need.host),
                                 group.oldest.time_since_epoch().count(), group.assessments.size()));
  }
  EXPECT_THAT(groups, ElementsAre(fmt::format("1 of {} since 1000, 1 assessed", to_string(mib(1))),
                                  fmt::format("2 of {} since 2000, 0 assessed", to_string(mib(1))),
                                  fmt::format("1 of {} since 3000, 0 assessed", to_string(mib(2)))));
}

TEST_F(SharedStoreTest, ANameBelongsToOneLivingInstance) {
  must(store->join(heartbeat("a")));
  must(store->join(heartbeat("a")));
  cluster::Heartbeat twin = heartbeat("a");
  twin.instance = "second";
  EXPECT_EQ(error_of(store->join(twin)).code, "node_name_taken");
  EXPECT_EQ(error_of(store->beat(twin)).code, "node_name_taken");
  must(store->leave("a", "second"));
  EXPECT_TRUE(must(store->members()).at(0).alive);
  sql("UPDATE tidepool_nodes SET alive_until = now()");
  EXPECT_FALSE(must(store->members()).at(0).alive);
  must(store->join(twin));
  EXPECT_EQ(error_of(store->beat(heartbeat("a"))).code, "node_name_taken");
  must(store->leave("a", "second"));
  EXPECT_THAT(must(store->members()), IsEmpty());
}

TEST_F(SharedStoreTest, ANodeStaysDrainedUntilItIsForgotten) {
  const jobs::Time before = jobs::now();
  must(store->join(heartbeat("b")));
  must(store->join(heartbeat("a")));
  must(store->set_drained("b", true));
  EXPECT_FALSE(must(store->beat(heartbeat("a"))).drain);
  EXPECT_TRUE(must(store->join(heartbeat("b"))).drain);
  const cluster::Member member = must(store->members()).at(1);
  EXPECT_EQ(std::tie(member.name, member.report, member.drained), std::tuple("b", "report", true));
  EXPECT_GE(member.seen_at, before);

  sql("UPDATE tidepool_nodes SET seen_at = now() - interval '1 hour'");
  EXPECT_THAT(must(store->members()), IsEmpty());
  EXPECT_EQ(error_of(store->set_drained("b", false)).code, "node_not_found");
  EXPECT_EQ(error_of(store->set_drained("\xff", false)).code, "node_not_found");
  EXPECT_FALSE(must(store->join(heartbeat("b"))).drain);
  EXPECT_EQ(sql("SELECT count(*) FROM tidepool_nodes"), "1");
}

TEST_F(SharedStoreTest, OneNodeHasEachAttemptOfADelivery) {
  Record record = job("a");
  record.webhook = jobs::Webhook{"https://hooks.invalid/"};
  must(store->cancel(add(record).id));
  const jobs::Delivery first = must(store->due(jobs::now(), 1)).at(0);
  EXPECT_TRUE(must(store->reserve(first, 1h)));
  EXPECT_FALSE(must(store->reserve(first, 1h)));
  EXPECT_THAT(must(store->due(jobs::now(), 1)), IsEmpty());

  const jobs::Webhook refused{first.webhook.url, jobs::Webhook::State::pending, 1, "refused", jobs::Time{}};
  must(store->note_attempt(record.id, refused));
  EXPECT_FALSE(must(store->reserve(first, 1h)));
  const jobs::Delivery second = must(store->due(jobs::now(), 1)).at(0);
  EXPECT_TRUE(must(store->reserve(second, 1ms)));
  EXPECT_TRUE(eventually([&] { return must(store->reserve(second, 1h)); }));
  must(store->note_attempt(record.id, {first.webhook.url, jobs::Webhook::State::delivered, 2}));
  must(store->note_attempt(record.id, refused));
  EXPECT_EQ(must(store->get(record.id)).webhook.value().state, jobs::Webhook::State::delivered);
}

TEST_F(SharedStoreTest, SendersOnSeveralNodesMakeEachAttemptOnce) {
  constexpr std::size_t count = 40;
  for (std::size_t i = 0; i < count; ++i) {
    Record record = job("a");
    // No host is allowed, so each attempt fails without a call.
    record.webhook = jobs::Webhook{"https://hooks.invalid/"};
    must(store->cancel(add(record).id));
  }
  std::atomic<std::size_t> attempts = 0;
  const jobs::Time now = jobs::now();
  const webhooks::SenderOptions options{
      .clock = [&] { return now; }, .on_attempt = [&](const jobs::Delivery& /*delivery*/) { ++attempts; }};
  {
    const auto other = another();
    const auto first = must(webhooks::Sender::start(*store, options));
    const auto second = must(webhooks::Sender::start(*other, options));
    EXPECT_TRUE(eventually([&] { return sql("SELECT min(attempts) FROM tidepool_webhooks") == "1"; }));
  }
  EXPECT_EQ(attempts, count);
}

TEST_F(SharedStoreTest, AListenerHearsOfWorkOrdersAndDeliveriesAndOutlivesARestart) {
  using Signal = SharedStore::Signal;
  std::array<std::atomic<int>, 3> heard{};
  const auto hears = [&](Signal signal) {
    return eventually([&] { return heard.at(static_cast<std::size_t>(signal)).exchange(0) > 0; });
  };
  const auto other = another();
  const std::jthread listener{[&](const std::stop_token& stop) {
    other->listen([&](Signal signal) { ++heard.at(static_cast<std::size_t>(signal)); }, stop);
  }};
  ASSERT_TRUE(hears(Signal::work) && hears(Signal::orders) && hears(Signal::delivery));
  server().restart();
  ASSERT_TRUE(hears(Signal::work) && hears(Signal::orders) && hears(Signal::delivery));

  Record record = job("a");
  record.webhook = jobs::Webhook{"https://hooks.invalid/"};
  add(record);
  EXPECT_TRUE(hears(Signal::work));
  must(store->release(claimed().lease, record, {}));
  EXPECT_TRUE(hears(Signal::work));
  must(store->join(heartbeat("a")));
  must(store->set_drained("a", true));
  EXPECT_TRUE(hears(Signal::orders));
  EXPECT_FALSE(must(store->claim(offer("a")))) << "a drained node gets no job";
  must(store->set_drained("a", false));
  EXPECT_TRUE(hears(Signal::orders));
  claimed();
  must(store->cancel(record.id));
  EXPECT_TRUE(hears(Signal::orders) && hears(Signal::delivery));
}

TEST_F(SharedStoreTest, TheFirstCallsAfterACrashOfTheServerSucceedAndNothingIsLost) {
  const Claim claim = started(job("a"));
  must(store->join(heartbeat("a", {{claim.lease}})));
  must(store->get(claim.record.id));
  server().crash();
  server().start();
  EXPECT_EQ(must(store->get(claim.record.id)).state, State::running);
  must(store->hold(claim.lease, claim.record));
  EXPECT_THAT(must(store->beat(heartbeat("a", {{claim.lease}}))).lost, IsEmpty());

  server().stop();
  const Error error = error_of(store->try_writing());
  server().start();
  EXPECT_EQ(error.code, "store_failed");
  EXPECT_THAT(error.message, HasSubstr("refused"));
  must(store->try_writing());
}

TEST_F(SharedStoreTest, AFrozenServerHangsNoCall) {
  const Record record = add(job("a"));
  // More than the sockets hold.
  const Record large = job(std::string(mib(16).count(), 'a'));
  server().freeze();
  together(7, [&](int number) {
    if (number == 6) {
      const std::jthread listener{[&](const std::stop_token& stop) { store->listen([](auto) {}, stop); }};
      EXPECT_EQ(error_of(open_postgres_store(url)).code, "store_failed");
      return;
    }
    const Error error = number == 0   ? error_of(store->insert(large, {}))
                        : number == 1 ? error_of(store->beat(heartbeat("a")))
                                      : error_of(store->get(record.id));
    EXPECT_EQ(error.code, "store_failed");
    EXPECT_THAT(error.message, HasSubstr("in time"));
  });
  server().thaw();
  EXPECT_EQ(take(offer()), "a");
}

TEST(PostgresStoreTest, NodesThatStartTogetherMigrateOnceAndInSilence) {
  const std::string url = new_schema();
  testing::internal::CaptureStderr();
  together(8, [&](int /*number*/) { must(must(open_postgres_store(url))->insert(job("a"), {})); });
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(must(must(open_postgres_store(url))->last_event_id()), 8);
  EXPECT_EQ(PostgresServer::sql(url,
                                "SELECT count(*) FROM pg_class WHERE relname NOT LIKE 'tidepool\\_%'"
                                " AND relnamespace = current_schema()::regnamespace"),
            "0");
}

TEST(PostgresStoreTest, RefusesANewerSchemaAndADatabaseThatCannotHoldIt) {
  const std::string url = server().new_database();
  must(open_postgres_store(url));
  PostgresServer::sql(url, "INSERT INTO tidepool_schema VALUES (99)");
  EXPECT_THAT(error_of(open_postgres_store(url)).message, HasSubstr("a newer Tidepool"));
  EXPECT_THAT(error_of(open_postgres_store(url + "?options=-csearch_path%3Dnone")).message,
              HasSubstr("search_path"));
  PostgresServer::sql(url, "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0");
  EXPECT_THAT(error_of(open_postgres_store(url + "?dbname=latin")).message, HasSubstr("must be UTF8"));
  PostgresServer::sql(url, "DROP DATABASE latin");
}

TEST(PostgresStoreTest, NoErrorShowsAPassword) {
  const std::string url = new_schema();
  const std::string host = url.substr(url.find('@') + 1, url.rfind('/') - url.find('@') - 1);
  const Error wrong = error_of(open_postgres_store(fmt::format("postgresql://tidepool:hush@{}/db", host)));
  EXPECT_EQ(wrong.code, "store_failed");
  EXPECT_THAT(wrong.message,
              testing::AllOf(HasSubstr("password authentication failed"), Not(HasSubstr("hush"))));

  for (const char* form :
       {"postgresql://u:hush%zz@{}/db", "postgresql://u:hush/hush@{}/db", "postgresql://u:hush@hush@{}/db",
        "postgresql://{}/db?password=hush&hush", "postgresql://{}?password=hush@hush",
        "postgresql://u:hush@[{}/db", "postgresql://{},u:hush/db", "postgresql:/u:hush@{}/db"}) {
    const std::string malformed = fmt::format(fmt::runtime(form), host);
    ASSERT_EQ(without_secrets(malformed), "postgresql://...");
    const Error error = error_of(open_postgres_store(malformed));
    EXPECT_EQ(error.code, "invalid_setting");
    EXPECT_THAT(error.message, Not(HasSubstr("hush")));
  }
  EXPECT_EQ(without_secrets("postgresql://u:hush@a:1,b:2/db?sslpassword=hush"), "postgresql://u@a:1,b:2/db");
  EXPECT_EQ(without_secrets("postgres://[::1]:1/db?password=hush"), "postgres://[::1]:1/db");
  EXPECT_EQ(without_secrets("postgres://u@a:1"), "postgres://u@a:1");
}

}  // namespace
}  // namespace tidepool::store
