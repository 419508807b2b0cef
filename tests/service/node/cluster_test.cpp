// Nodes with workers that read no media, on a real PostgreSQL.
#include <gmock/gmock.h>

#include "service/node/job_service.h"
#include "service/queue/forms.h"
#include "service/queue/postgres/store.h"
#include "tests/support/service/fake_workers.h"
#include "tests/support/service/postgres_server.h"

namespace tidepool::cluster {
namespace {

using namespace std::chrono_literals;
using namespace jobs;
using test::eventually;
using test::FakeWorkers;
using test::must;
using testing::HasSubstr;
using Reason = jobs::Waiting::Reason;

test::PostgresServer& server() {
  static test::PostgresServer shared;
  return shared;
}

/// The events that a node has logged.
class Log {
 public:
  auto writer() {
    return [this](const NodeNotice& notice) {
      const std::scoped_lock lock{mutex_};
      events_.emplace_back(notice.event);
    };
  }

  bool comes_to_have(const std::string& event) {
    return eventually([&] {
      const std::scoped_lock lock{mutex_};
      return std::ranges::count(events_, event) > 0;
    });
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> events_;
};

struct Machine {
  Machine(const std::string& url, const std::filesystem::path& media, NodeOptions options, Limits limits)
      : budget(limits), workers(budget), store(must(store::open_postgres_store(url))) {
    options.instance = "instance of " + options.name;
    options.fault_pause = 10ms;
    options.on_notice = log.writer();
    node = must(JobService::start(*store, workers,
                                  must(jobs::MediaRoot::open(media, [](const Job&) { return Result<>{}; })),
                                  budget, std::move(options)));
  }

  Log log;
  Budget budget;
  FakeWorkers workers;
  std::unique_ptr<JobQueue> store;
  std::unique_ptr<JobService> node;
};

class Nodes : public testing::Test {
 protected:
  Machine start(const std::string& name, std::uint32_t mebibytes, std::size_t max_jobs = 8) {
    return {url, media.path(), {.max_jobs = max_jobs, .name = name}, {mib(mebibytes), mib(100)}};
  }

  std::string submit(const Job& job) { return must(api.node->submit({job})).record.id; }
  std::string submit(const std::string& name, std::uint32_t mebibytes) {
    return submit(FakeWorkers::job(name, mebibytes));
  }
  Record get(const std::string& id) { return must(api.node->view().get(id)); }

  bool reaches(const std::string& id, State state) {
    return eventually([&] { return get(id).state == state; });
  }
  /// Waits for that attempt to start, and returns its node.
  std::string runs_on(const std::string& id, std::uint32_t attempt = 1) {
    return eventually([&] { return get(id).attempts >= attempt; }) ? get(id).node : "none";
  }
  bool waits(const std::string& id, Reason reason, const std::string& words) {
    return eventually([&] {
      const std::optional<jobs::Waiting> waiting = get(id).waiting;
      return waiting && waiting->reason == reason && waiting->message.find(words) != std::string::npos;
    });
  }

  /// Acts as a node that claims the first task, starts it, and dies.
  void start_and_die(const std::function<void(Record&)>& change = {}) {
    ClaimedTask claim = must(api.store->claim({must(api.store->front(1)).at(0).id()}, "dead", 300ms)).value();
    claim.record.start();
    claim.record.node = "dead";
    if (change) {
      change(claim.record);
    }
    must(api.store->update(claim.task, claim.record));
  }

  Task task_of(const std::string& id) { return must(api.store->tasks_of({id})).at(0); }

  test::ScratchFolder media;
  const std::string url = server().new_database();
  Machine api{url, media.path(), {.name = "api", .role = NodeRole::api}, {mib(1), mib(1)}};
};

TEST_F(Nodes, AJobWaitsForANodeThatCanHoldItAndSaysSo) {
  const std::string large = submit("large", 80);
  EXPECT_TRUE(waits(large, Reason::no_node, "none that runs jobs is alive"));
  Machine small = start("small", 30);
  EXPECT_EQ(runs_on(submit("little", 20)), "small");
  EXPECT_TRUE(waits(large, Reason::no_node,
                    "node small has 30.0 MiB of host memory in its budget, and the job needs 80.0 MiB"));
  const jobs::QueueSummary summary = api.node->view().summary();
  EXPECT_EQ(summary.queued_floors[Domain::host()], mib(80));
  EXPECT_EQ(summary.waiting.at(Reason::no_node), 1U);

  Machine big = start("big", 100);
  EXPECT_EQ(runs_on(large), "big");
  EXPECT_TRUE(eventually([&] { return get(large).status.progress.frames == 7; }))
      << "its progress reaches other nodes";
  EXPECT_TRUE(waits(submit("another", 50), Reason::memory, "node big has 20.0 MiB"));
  big.workers.end("large");
  EXPECT_TRUE(reaches(large, State::succeeded));
  EXPECT_TRUE(small.workers.runs_of("large").empty());
}

TEST_F(Nodes, AGpuJobFindsTheNodeWithItsEngine) {
  Machine plain = start("plain", 100);
  const std::string id = submit(FakeWorkers::gpu_job("a", 40, "gpu0"));
  EXPECT_TRUE(waits(id, Reason::no_node, "node plain has no vpl engine"));
  const Machine gpu{url,
                    media.path(),
                    {.probe_cost = {.gpus = {Domain::gpu("gpu0", false)}}, .name = "gpu"},
                    {mib(10), mib(50)}};
  EXPECT_EQ(runs_on(id), "gpu");
  Job wrong = FakeWorkers::job("b", 1);
  wrong.outputs[0].path = "b.webm";
  wrong.outputs[0].video.codec = Codec::h264;
  EXPECT_EQ(test::error_of(api.node->submit({wrong})).code, "unsupported_setting")
      << "no GPU would make this valid";
}

TEST_F(Nodes, AJobThatMayBeFittedIsLoweredOnlyWhenNoNodeHoldsIt) {
  Machine small = start("small", 30);
  Job job = FakeWorkers::job("a", 80);
  job.fit = true;
  const std::string id = submit(job);
  EXPECT_EQ(runs_on(id), "small");
  EXPECT_TRUE(get(id).is_adjusted());
  EXPECT_EQ(get(id).status.memory.host.floor, mib(30));
  EXPECT_EQ(small.workers.refits, 1);
}

TEST_F(Nodes, AStreamThatOutgrowsItsNodeMovesToALargerOne) {
  Machine big = start("big", 100, 1);
  ASSERT_EQ(runs_on(submit("first", 1)), "big");
  Machine small = start("small", 30);
  const std::string id = submit("a", 20);
  ASSERT_EQ(runs_on(id), "small");
  Error outgrown = fail(errc::budget_too_small, "the picture grew").value();
  outgrown.shortfall = Shortfall{"host", mib(60), mib(30)};
  small.workers.end("a", fail(outgrown));
  ASSERT_TRUE(reaches(id, State::queued));
  big.workers.end("first");
  EXPECT_EQ(runs_on(id, 2), "big");
  EXPECT_EQ(get(id).status.memory.host.floor, mib(60));
}

TEST_F(Nodes, SmallJobsCannotKeepALargeOneOutForGood) {
  Machine one = start("one", 100);
  ASSERT_EQ(runs_on(submit("first", 30)), "one");
  const std::string large = submit("large", 100);
  ASSERT_TRUE(waits(large, Reason::memory, "the job needs 100.0 MiB"));
  std::vector<std::string> little;
  for (const char* name : {"a", "b", "c", "d"}) {
    little.push_back(submit(name, 5));
  }
  ASSERT_EQ(runs_on(little[2]), "one");
  for (const char* name : {"first", "a", "b", "c"}) {
    one.workers.end(name);
  }
  EXPECT_EQ(runs_on(large), "one");
  EXPECT_EQ(get(little[3]).attempts, 0U);
}

TEST_F(Nodes, AJobThatCannotStartAfterAllGoesBack) {
  Machine one = start("one", 100);
  Reservation stranger = must(one.budget.reserve({"a stranger"}));
  std::optional loan = must(stranger.charge({Domain::host(), mib(90)}));
  const std::string id = submit("a", 50);
  EXPECT_TRUE(waits(id, Reason::memory, "node one has 10.0 MiB"));
  loan.reset();
  EXPECT_EQ(runs_on(id), "one");
}

TEST_F(Nodes, ADrainedNodeFinishesItsJobsAndTakesNoMore) {
  Machine one = start("one", 100);
  const std::string first = submit("a", 10);
  ASSERT_EQ(runs_on(first), "one");
  EXPECT_TRUE(must(api.node->roster().set_drained("one", true)).drained);
  const auto state = [&] { return to_json(must(api.node->roster().read()).at(1)).at("state"); };
  EXPECT_EQ(state(), "draining");
  EXPECT_TRUE(one.log.comes_to_have("node_draining"));
  const std::string second = submit("b", 10);
  ASSERT_TRUE(waits(second, Reason::no_node, "node one is drained"));
  one.workers.end("a");
  EXPECT_TRUE(eventually([&] { return state() == "drained"; }));
  EXPECT_TRUE(reaches(first, State::succeeded));
  EXPECT_TRUE(waits(second, Reason::no_node, "node one is drained"));
  must(api.node->roster().set_drained("one", false));
  EXPECT_EQ(runs_on(second), "one");
  EXPECT_TRUE(one.log.comes_to_have("node_resumed"));
}

TEST_F(Nodes, ANodeThatShutsDownHandsItsJobsOnAndLeaves) {
  Machine one = start("one", 100);
  const std::string id = submit("a", 10);
  ASSERT_EQ(runs_on(id), "one");
  const Machine two = start("two", 100);
  one.node.reset();
  EXPECT_EQ(runs_on(id, 2), "two");
  EXPECT_EQ(get(id).interruptions + get(id).crashes, 0U);
  EXPECT_EQ(must(api.node->roster().read()).size(), 2U);
}

TEST_F(Nodes, AnyNodeCancelsAnyJob) {
  const Machine one = start("one", 100, 1);
  const std::string running = submit("a", 10);
  ASSERT_EQ(runs_on(running), "one");
  EXPECT_EQ(must(api.node->cancel(submit("b", 10))).state, State::cancelled);
  must(api.node->cancel(running));
  EXPECT_TRUE(reaches(running, State::cancelled));
  EXPECT_TRUE(eventually([&] { return one.budget.snapshot().reserved.empty(); }));
  EXPECT_EQ(test::error_of(api.node->cancel("none")).code, "job_not_found");
}

TEST_F(Nodes, KeysAndOutputsAreOneAcrossNodesWhereverTheRootIsMounted) {
  const test::ScratchFolder elsewhere;
  const Machine other{url, elsewhere.path(), {.name = "other", .role = NodeRole::api}, {mib(1), mib(1)}};
  const jobs::Submission submission{FakeWorkers::job("a", 1), {}, "http://127.0.0.1/hook?secret"};
  const std::string id = must(api.node->submit(submission, {{"key", "request"}})).record.id;
  const jobs::Accepted again = must(other.node->submit(submission, {{"key", "request"}}));
  EXPECT_TRUE(again.replayed);
  EXPECT_EQ(again.record.id, id);
  EXPECT_EQ(test::error_of(other.node->submit(submission, {{"key", "other"}})).code, "idempotency_conflict");
  EXPECT_EQ(test::error_of(other.node->submit(submission)).code, "output_conflict");
  EXPECT_EQ(must(other.node->view().list({})).jobs.at(0).json, wire::print(to_json(get(id))));
}

TEST_F(Nodes, ADeadNodesJobRunsElsewhere) {
  const std::string id = submit("a", 10);
  start_and_die();
  const Machine one = start("one", 100);
  EXPECT_EQ(runs_on(id, 2), "one");
  EXPECT_EQ(get(id).interruptions, 1U);
  EXPECT_THAT(get(id).previous_error.value().message, HasSubstr("node dead died or was cut off"));
}

TEST_F(Nodes, WhatADeadNodeHadPublishedIsNotMadeAgain) {
  const std::string id = submit("a", 10);
  api.workers.set_published("a");
  start_and_die([](Record& record) { record.publication = {record.status, "a receipt", 1}; });
  EXPECT_TRUE(reaches(id, State::succeeded));
  EXPECT_EQ(get(id).attempts, 1U);
}

TEST_F(Nodes, ANodeThatHasLostAJobStopsItAndStoresNothing) {
  const Machine one = start("one", 100);
  const std::string id = submit("a", 10);
  ASSERT_EQ(runs_on(id), "one");
  must(api.node->roster().set_drained("one", true));
  // Joining ends a node's leases; the other nodes then race its next heartbeat.
  std::optional<ClaimedTask> claim;
  ASSERT_TRUE(eventually([&] {
    must(api.store->heartbeat({"one", "instance of one", "{}", {}, 15s, true}));
    claim = must(api.store->take_over("thief", 60s));
    return claim || get(id).state == State::queued;
  }));
  EXPECT_TRUE(eventually([&] { return one.budget.snapshot().reserved.empty(); }));
  EXPECT_EQ(get(id).state, claim ? State::running : State::queued);
}

TEST_F(Nodes, AJobThatCannotBePlannedFailsAfterThreeTries) {
  Machine one = start("one", 100);
  one.workers.failing_refits = 3;
  const std::string id = submit("a", 10);
  ASSERT_TRUE(reaches(id, State::failed));
  EXPECT_EQ(get(id).error.value().code, "probe_failed");
  EXPECT_EQ(get(id).crashes, 3U);
  one.workers.failing_refits = 2;
  EXPECT_EQ(runs_on(submit("b", 10)), "one");
}

TEST_F(Nodes, AJobFailsForItsFilesOnlyWhenEveryNodeRefusesIt) {
  Machine whole = start("whole", 100, 1);
  ASSERT_EQ(runs_on(submit("first", 1)), "whole");
  Machine bare = start("bare", 100);
  bare.workers.is_read_only = true;
  const std::string id = submit("a", 10);
  ASSERT_TRUE(eventually([&] { return !task_of(id).assessments.empty(); }));
  whole.workers.end("first");
  EXPECT_EQ(runs_on(id), "whole");

  whole.workers.has_no_files = bare.workers.has_no_files = true;
  bare.workers.is_read_only = false;
  whole.workers.end("a");
  const std::string lost = submit("b", 10);
  ASSERT_TRUE(reaches(lost, State::failed));
  EXPECT_EQ(get(lost).error.value().code, "input_not_found");
  EXPECT_THAT(get(lost).error.value().message, testing::StartsWith("on node "));
}

TEST_F(Nodes, ARefusedJobOutlastsTheRestartOfTheNodeThatCanRunIt) {
  Machine whole = start("whole", 100, 1);
  const std::string first = submit("first", 1);
  ASSERT_EQ(runs_on(first), "whole");
  Machine bare = start("bare", 100);
  bare.workers.is_read_only = true;
  const std::string id = submit("a", 10);
  ASSERT_TRUE(bare.log.comes_to_have("job_refused"));
  whole.node.reset();
  EXPECT_TRUE(waits(id, Reason::no_node, "node bare refused it: access is denied"));
  const Machine back = start("whole", 100);
  EXPECT_EQ(runs_on(id), "whole");
}

TEST_F(Nodes, ACancelStopsAProbeAndFreesItsSlot) {
  Machine one = start("one", 100, 1);
  Job remote = FakeWorkers::job("a", 10);
  remote.input = "http://127.0.0.1/silent";
  const std::string id = submit(remote);
  ASSERT_TRUE(eventually([&] { return one.workers.refits == 1; }));
  EXPECT_EQ(must(api.node->cancel(id)).state, State::cancelled);
  EXPECT_EQ(runs_on(submit("b", 10)), "one");
}

TEST_F(Nodes, AssessmentsAreForgottenWhenARunEnds) {
  Machine one = start("one", 100);
  const std::string id = submit("a", 10);
  ASSERT_EQ(runs_on(id), "one");
  one.node.reset();
  EXPECT_THAT(task_of(id).assessments, testing::IsEmpty());
}

TEST_F(Nodes, ASilentServerHoldsUpNoOtherJob) {
  Machine one = start("one", 100);
  Job remote = FakeWorkers::job("a", 10);
  remote.input = "http://127.0.0.1/silent";
  const std::string id = submit(remote);
  ASSERT_TRUE(waits(id, Reason::job_slot, "is planning it"));
  EXPECT_EQ(runs_on(submit("b", 10)), "one");
  one.node.reset();
  EXPECT_EQ(task_of(id).lease.node, "");
}

TEST_F(Nodes, AServerThatOneNodeCannotReachIsTriedFromTheOthers) {
  Machine whole = start("whole", 100, 1);
  ASSERT_EQ(runs_on(submit("first", 1)), "whole");
  Machine cut_off = start("cut-off", 100);
  cut_off.workers.has_no_route = true;
  const std::string id = submit("a", 10);
  ASSERT_TRUE(eventually([&] { return get(id).previous_error.has_value(); }));
  whole.workers.end("first");
  EXPECT_EQ(runs_on(id), "whole");
  EXPECT_EQ(get(id).crashes, 0U);

  whole.workers.has_no_route = true;
  whole.workers.end("a");
  EXPECT_TRUE(reaches(submit("b", 10), State::failed));
}

TEST_F(Nodes, WorkThatEndsWhileTheDatabaseIsAwayIsKept) {
  Machine one = start("one", 100);
  const std::string id = submit("a", 10);
  ASSERT_EQ(runs_on(id), "one");
  const std::string queued = submit("b", 100);
  ASSERT_EQ(api.node->view().summary().queued, 1U);
  server().crash();
  one.workers.end("a");
  EXPECT_TRUE(eventually([&] { return api.node->view().obstacle() && one.node->view().obstacle(); }));
  EXPECT_EQ(api.node->view().summary().queued_floors[Domain::host()], mib(100));
  server().start();
  EXPECT_TRUE(reaches(id, State::succeeded));
  EXPECT_EQ(get(id).attempts, 1U);
  EXPECT_EQ(runs_on(queued), "one");
  EXPECT_TRUE(api.log.comes_to_have("node_reconnected"));
}

TEST(Peers, ANodeLeavesJobsOnlyToOneThatCanRunAllItsOwn) {
  const NodeReport self{.engines = {Engine::software, Engine::va}, .limits = {mib(10), mib(10)}};
  Peers peers{{"no GPU", {.limits = {mib(90)}}, false, true},
              {"small GPU", {.engines = self.engines, .limits = {mib(80), mib(5)}}, false, true},
              {"drained", {.engines = self.engines, .limits = {mib(70), mib(70)}}, true, true}};
  EXPECT_EQ(largest_substitute(self, peers), self.limits);
  peers[2].drained = false;
  EXPECT_EQ(largest_substitute(self, peers), peers[2].report.limits);
}

TEST(Peers, ANodeConsidersOnlyTasksThatItHasTheEngineForAndHasNotRefused) {
  const NodeReport self{.assessment_key = "self", .limits = {gib(1), {}}};
  Task task{.need = {{mib(100), mib(10)}}};
  EXPECT_EQ(need_on(self, self.limits, {}, task).value().floors, (Limits{mib(100), {}}));
  task.assessments["self"] = {{{mib(500), {}}}};
  EXPECT_EQ(need_on(self, self.limits, {}, task).value().floors.host, mib(500));
  task.assessments["self"].refusal = "no such codec";
  EXPECT_FALSE(need_on(self, self.limits, {}, task));
  EXPECT_FALSE(need_on(self, self.limits, {}, {.engine = Engine::nvidia}));
}

TEST(Peers, FloorsAreDoubtedAboveEveryNodeOrOnceAnotherHasAssessedThem) {
  const NodeReport self{.assessment_key = "self", .limits = {gib(1), gib(1)}};
  const auto floors = [&](const Task& task) {
    return need_on(self, {gib(4), gib(4)}, any_gpu(), task).value().floors;
  };
  Task for_a_larger_node{.need = {{gib(2), {}}}};
  EXPECT_EQ(floors(for_a_larger_node).host, gib(2));
  EXPECT_EQ(floors({.need = {{mib(1), gib(5)}}}), Limits{});
  for_a_larger_node.assessments["large"].refusal = "no such codec";
  EXPECT_EQ(floors(for_a_larger_node), Limits{});
}

TEST_F(Nodes, ANodeWhoseFilesHangLetsItsLeasesRunOut) {
  const std::string id = submit("a", 10);
  // The parts of a node are put together here, in order to give its heartbeat a media root that hangs.
  const NodeOptions options{.name = "dead", .instance = "dead", .lease = 300ms};
  const MediaRoot root = must(MediaRoot::open(media.path()));
  Budget budget{{mib(100), {}}};
  FakeWorkers workers{budget};
  NodeHealth health{root, options};
  Planner planner{workers, root, budget, {}, health, [] {}};
  Roster roster{*api.store, *options.clock};
  const NodeContext context{*api.store, workers, budget, options, health, planner, roster};
  Scheduler scheduler{context};
  must(scheduler.start());
  scheduler.set_engines({Engine::software});
  std::atomic<bool> hangs = false;
  Heartbeat heartbeat{context, scheduler, [&] { hangs.wait(true); }};
  EXPECT_TRUE(heartbeat.join());
  EXPECT_EQ(runs_on(id), "dead");
  hangs = true;
  EXPECT_TRUE(eventually([&] { return get(id).interruptions == 1; }));
  EXPECT_TRUE(waits(id, Reason::no_node, "node dead"));
  const auto problem = [&] { return must(roster.read()).at(1).report.problem; };
  EXPECT_TRUE(eventually([&] { return problem().find("media root") != std::string::npos; }));
  hangs = false;
  hangs.notify_all();
  EXPECT_TRUE(eventually([&] { return problem().empty(); }));
  scheduler.drain({});
}

TEST(WaitReason, NamesTheNodeThatComesNearest) {
  const auto peer = [](const std::string& name, std::uint32_t mebibytes) {
    return Peer{name,
                {.assessment_key = name, .limits = {mib(mebibytes)}, .room = {mib(mebibytes)}, .max_jobs = 1},
                false,
                true};
  };
  Peers peers{peer("a", 10), peer("b", 40), peer("c", 90)};
  peers[2].alive = false;
  const auto of = [&](const Assessments& assessments = {}) {
    return explain_wait(Task{.need = {{mib(50), mib(500)}}, .assessments = assessments}, peers);
  };
  EXPECT_THAT(of().message, testing::ContainsRegex("job: node b has 40.0 MiB.*; node a has 10.0 MiB"));
  EXPECT_EQ(of({{"a", {{{mib(5)}}}}}).reason, Reason::earlier_jobs)
      << "a node's own plan counts before another's";
  peers[2].alive = true;
  EXPECT_EQ(of().reason, Reason::earlier_jobs) << "without a GPU, it would plan for none";
  peers[2].report.jobs = {"other"};
  EXPECT_EQ(of().reason, Reason::job_slot);
  peers = {peers[2]};
  EXPECT_THAT(of({{"c", {.refusal = "no such codec"}}}).message,
              HasSubstr("node c refused it: no such codec"));
}

}  // namespace
}  // namespace tidepool::cluster
