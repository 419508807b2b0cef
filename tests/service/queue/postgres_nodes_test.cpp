// Heartbeats, and how they keep leases and nodes alive.
#include "tests/service/queue/postgres_fixture.h"

namespace tidepool::store {
namespace {

TEST_F(PostgresQueue, AHeartbeatRenewsLeasesAndReportsThoseThatAreLostOrCancelled) {
  const ClaimedTask old = started(job("a"));
  const jobs::Lease& lease = old.task.lease;
  let_leases_run_out();
  EXPECT_THAT(must(store->heartbeat(heartbeat("a", {{lease, "progress"}}))).lost, IsEmpty());
  EXPECT_FALSE(must(store->take_over("b", 1ms)));
  must(store->cancel(old.record.id));
  EXPECT_THAT(must(store->heartbeat(heartbeat("a", {{lease}}))).cancelled, ElementsAre(old.record.id));

  let_leases_run_out();
  EXPECT_EQ(must(store->take_over("b", 1ms)).value().task.progress, "");
  add("b");
  const jobs::Lease of_cancelled = claimed().task.lease;
  must(store->cancel(of_cancelled.task.job_id));
  EXPECT_THAT(must(store->heartbeat(heartbeat("a", {{lease}, {of_cancelled}}))).lost,
              ElementsAre(lease, of_cancelled));
}

TEST_F(PostgresQueue, AWriteThatArrivesAfterALaterOneDoesNothing) {
  ClaimedTask claim = started(job("a"));
  sql("UPDATE tidepool_tasks SET turn = turn + 3600000000000");
  claim.record.crashes = 1;
  must(store->update(claim.task, claim.record));
  EXPECT_EQ(must(store->get(claim.record.id)).crashes, 0U);
}

TEST_F(PostgresQueue, HoldersHaveALeasesTimeAfterTheServerStartsUnlessTheyHaveJoinedAgain) {
  started(job("a"));
  add(job("b"));
  claimed("b");
  let_leases_run_out();
  EXPECT_FALSE(must(store->take_over("c", 1h)));
  must(store->heartbeat(joining("b")));
  EXPECT_EQ(must(store->take_over("c", 1h)).value().record.request.input, "b");
  EXPECT_FALSE(must(store->take_over("c", 1h)));
}

TEST_F(PostgresQueue, ANodeThatWasCutOffWaitsBeforeItTakesOver) {
  started(job("a"));
  let_leases_run_out();
  must(store->heartbeat(joining("b")));
  sql("UPDATE tidepool_nodes SET alive_until = now()");
  EXPECT_FALSE(must(store->take_over("b", 1ms)));
  must(store->heartbeat(heartbeat("b")));
  EXPECT_EQ(sql("SELECT back_at = seen_at FROM tidepool_nodes"), "t");
  sql("UPDATE tidepool_nodes SET back_at = now() + interval '1 hour'");
  EXPECT_FALSE(must(store->take_over("b", 1ms)));
  sql("UPDATE tidepool_nodes SET back_at = now() - interval '1 second'");
  EXPECT_TRUE(must(store->take_over("b", 1ms)));
}

TEST_F(PostgresQueue, ProgressLastsUntilThereIsMoreOrTheLeaseEnds) {
  ClaimedTask claim = started(job("a"));
  const std::string text = R"({"name":"a\u0000b"})";
  must(store->heartbeat(heartbeat("a", {{claim.task.lease, text}})));
  must(store->heartbeat(heartbeat("a", {{claim.task.lease, ""}})));
  must(store->update(claim.task, claim.record));
  EXPECT_EQ(task_of(claim.record.id).progress, text);
  claim.record.requeue({});
  must(store->release(claim.task, claim.record));
  EXPECT_EQ(task_of(claim.record.id).progress, "");
  EXPECT_EQ(task_of(claim.record.id).lease.node, "");
}

TEST_F(PostgresQueue, ANameBelongsToOneLivingInstance) {
  must(store->heartbeat(joining("a")));
  must(store->heartbeat(joining("a")));
  jobs::HeartbeatMessage twin = heartbeat("a");
  twin.instance = "second";
  EXPECT_EQ(error_of(store->heartbeat(joining("a", "second"))).code, "node_name_taken");
  EXPECT_EQ(error_of(store->heartbeat(twin)).code, "node_name_taken");
  must(store->leave("a", "second"));
  EXPECT_TRUE(must(store->members()).at(0).alive);
  sql("UPDATE tidepool_nodes SET alive_until = now()");
  EXPECT_FALSE(must(store->members()).at(0).alive);
  must(store->heartbeat(joining("a", "second")));
  EXPECT_EQ(error_of(store->heartbeat(heartbeat("a"))).code, "node_name_taken");
  must(store->leave("a", "second"));
  EXPECT_THAT(must(store->members()), IsEmpty());
}

TEST_F(PostgresQueue, ANodeStaysDrainedUntilItIsForgotten) {
  const jobs::Time before = jobs::now();
  must(store->heartbeat(joining("b")));
  must(store->heartbeat(joining("a")));
  must(store->set_drained("b", true));
  EXPECT_FALSE(must(store->heartbeat(heartbeat("a"))).drain);
  EXPECT_TRUE(must(store->heartbeat(joining("b"))).drain);
  const jobs::ClusterMember member = must(store->members()).at(1);
  EXPECT_EQ(std::tie(member.name, member.report, member.drained), std::tuple("b", "report", true));
  EXPECT_GE(member.seen_at, before);

  sql("UPDATE tidepool_nodes SET seen_at = now() - interval '1 hour'");
  EXPECT_THAT(must(store->members()), IsEmpty());
  EXPECT_EQ(error_of(store->set_drained("b", false)).code, "node_not_found");
  EXPECT_EQ(error_of(store->set_drained("\xff", false)).code, "node_not_found");
  EXPECT_FALSE(must(store->heartbeat(joining("b"))).drain);
  EXPECT_EQ(sql("SELECT count(*) FROM tidepool_nodes"), "1");
}

}  // namespace
}  // namespace tidepool::store
