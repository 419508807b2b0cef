// What a lease allows, how it ends, and the nodes that hold them.
#include "service/queue/forms.h"
#include "tests/service/store/postgres_fixture.h"

namespace tidepool::store {
namespace {

using namespace std::chrono_literals;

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

}  // namespace
}  // namespace tidepool::store
