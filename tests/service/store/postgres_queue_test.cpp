// What gets into the shared queue, and who claims what from it.
#include <atomic>
#include <set>

#include "service/queue/postgres/connection.h"
#include "tests/service/store/postgres_fixture.h"

namespace tidepool::store {
namespace {

using namespace std::chrono_literals;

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

}  // namespace
}  // namespace tidepool::store
