// What becomes of jobs when a worker, the disk or the service fails, or the service is told to stop.
#include <future>

#include "tests/service/node/scheduler_fixture.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

const Error killed = fail(errc::worker_crashed, "the worker was killed by SIGKILL").value();

class Recovery : public SchedulerTest {
 protected:
  /// Leaves the store as a SIGKILL would.
  void kill_and_restart() {
    disk->full = true;
    restart();
  }

  std::vector<std::string> events() {
    std::vector<std::string> types;
    for (const JobEvent& event : must(store->events(0, 100))) {
      types.push_back(event.type);
    }
    return types;
  }
};

TEST_F(Recovery, ACrashedJobIsTriedThreeTimes) {
  const Result<> crash = fail(errc::worker_crashed, "the worker was killed by SIGSEGV");
  const std::string lucky = submit("a", 1);
  const std::string doomed = submit("b", 1);
  for (const Result<>& outcome : {crash, crash, Result<>{}}) {
    workers.end("a", outcome);
    workers.end("b", crash);
  }
  EXPECT_EQ(finished(lucky).state, State::succeeded);
  EXPECT_THAT(get(lucky).previous_error.value().message, HasSubstr("SIGSEGV"));
  EXPECT_THAT(finished(doomed).error.value().message, HasSubstr("SIGSEGV"));
  EXPECT_EQ(get(doomed).attempts, 3U);
}

TEST_F(Recovery, CleanUpFailsFastAfterACancelOrASilentServerUnlessTheRunWasPublishing) {
  const auto fails_fast_after = [&](const std::string& name,
                                    const std::function<void(const std::string&)>& end) {
    const std::string id = submit(name, 1);
    end(id);
    finished(id);
    return workers.clean_ups_of(name).at(0).fail_fast;
  };
  const Error silence = fail(errc::remote_unavailable, "the server was silent").value();
  EXPECT_TRUE(fails_fast_after("a", [&](const std::string& id) { must(scheduler->cancel(id)); }));
  EXPECT_TRUE(fails_fast_after("b", [&](const auto&) { workers.end("b", fail(silence)); }));
  EXPECT_FALSE(
      fails_fast_after("c", [&](const auto&) { workers.end("c", fail(errc::input_corrupt, "bad")); }));
  EXPECT_FALSE(fails_fast_after("d", [&](const auto&) { workers.end_while_publishing("d", silence); }));
}

TEST_F(Recovery, CleanRestartsKeepTheOrderAndCostNothing) {
  const std::string first = submit("a", 60);
  const std::string second = submit("b", 60);
  for (int i = 0; i < 4; ++i) {
    restart();
  }
  EXPECT_EQ(get(first).state, State::running);
  EXPECT_EQ(get(first).crashes, 0U);
  EXPECT_EQ(get(second).state, State::queued);

  scheduler->close();
  EXPECT_EQ(error_of(scheduler->submit({FakeWorkers::job("c", 1)})).code, "shutting_down");
  scheduler.reset();
  EXPECT_EQ(must(store->get(first)).state, State::queued);
}

TEST_F(Recovery, AHungJobIsTriedAgainAndAFaultOfTheInputIsNot) {
  const std::string hung = submit("a", 1);
  const std::string bad = submit("b", 1);
  for (int i = 0; i < 3; ++i) {
    workers.end("a", fail(errc::stalled, "no progress"));
  }
  workers.end("b", fail(errc::input_corrupt, "noise"));
  EXPECT_EQ(finished(hung).error.value().code, "stalled");
  EXPECT_EQ(get(hung).attempts, 3U);
  EXPECT_EQ(finished(bad).attempts, 1U);
  EXPECT_EQ(workers.clean_ups_of("a").size(), 3U);
}

TEST_F(Recovery, AWorkerThatCannotBeStartedIsTriedAgain) {
  const std::string id = submit("a", 1);
  workers.end("a", fail(errc::internal, "cannot start a worker"));
  workers.end("a");
  EXPECT_EQ(finished(id).state, State::succeeded);
  EXPECT_EQ(get(id).crashes, 1U);
}

TEST_F(Recovery, TheServicesDeathsAreCountedApartAndBounded) {
  const std::string id = submit("a", 1);
  for (unsigned deaths = 0; deaths < options.max_interruptions; ++deaths) {
    ASSERT_EQ(get(id).state, State::running);
    EXPECT_EQ(get(id).interruptions, deaths);
    kill_and_restart();
  }
  EXPECT_EQ(get(id).crashes, 0U);
  EXPECT_EQ(get(id).error.value().code, "worker_crashed");
}

TEST_F(Recovery, AWorkerThatDiesAfterPublishingHasSucceeded) {
  const std::string id = submit("a", 1);
  workers.set_published("a");
  workers.end_while_publishing("a", killed);
  EXPECT_EQ(finished(id).state, State::succeeded);
  EXPECT_EQ(get(id).status.outputs.at(0).path, "a.mp4");
  EXPECT_THAT(events(), ElementsAre("job.queued", "job.running", "job.succeeded"));
}

TEST_F(Recovery, AWorkerThatDiesBeforeItsFilesAreInPlaceRunsAgain) {
  const std::string id = submit("a", 1);
  workers.end_while_publishing("a", killed);
  workers.end("a", fail(killed));
  ASSERT_TRUE(eventually([&] { return workers.runs_of("a").size() == 3; }));
  EXPECT_THAT(get(id).status.outputs, testing::IsEmpty());
  EXPECT_THAT(workers.clean_ups_of("a"), ElementsAre(FakeWorkers::CleanUp{id, FakeWorkers::receipt_of("a")},
                                                     FakeWorkers::CleanUp{id, ""}));
}

TEST_F(Recovery, AServiceThatDiesBeforeItStoresASuccessFindsItAtTheNextStart) {
  const std::string id = submit("a", 1);
  disk->full_at_ends = true;
  workers.set_published("a");
  workers.end("a");
  EXPECT_EQ(finished(id).state, State::succeeded);
  EXPECT_EQ(must(store->get(id)).state, State::running);
  kill_and_restart();
  EXPECT_EQ(must(store->get(id)).state, State::succeeded);
  EXPECT_EQ(get(id).status.progress.fraction, 1);
  EXPECT_EQ(get(id).attempts, 1U);
}

TEST_F(Recovery, AReceiptIsKeptUntilTheFilesCanBeSeen) {
  options.max_crashes = 1'000'000;
  restart();
  const std::string id = submit("a", 1);
  workers.blind = true;
  workers.set_published("a");
  workers.end_while_publishing("a", killed);
  ASSERT_TRUE(eventually([&] { return workers.clean_ups_of("a").size() > 1; }));
  workers.blind = false;
  EXPECT_EQ(finished(id).state, State::succeeded);
  EXPECT_EQ(workers.runs_of("a").size(), 1U);
}

TEST_F(Recovery, APublicationThatCannotBeCheckedIsCheckedAgainAndThenNamedInTheError) {
  const std::string id = submit("a", 1);
  workers.blind = true;
  workers.end_while_publishing("a", fail(errc::output_unwritable, "the server went away").value());
  EXPECT_THAT(finished(id).error.value().message, testing::HasSubstr("some outputs may be in place"));
  EXPECT_EQ(workers.clean_ups_of("a").size(), 3U);
  EXPECT_EQ(workers.runs_of("a").size(), 1U);
}

TEST_F(Recovery, ACancelOutlastsTheServicesDeath) {
  const std::string id = submit("a", 1);
  disk->full_at_ends = true;
  must(scheduler->cancel(id));
  EXPECT_EQ(must(store->get(id)).state, State::running);
  kill_and_restart();
  EXPECT_EQ(get(id).state, State::cancelled);
  EXPECT_EQ(get(id).attempts, 1U);
}

TEST_F(Recovery, ARefitThatFailsIsTriedAgainAndThenFailsItsJob) {
  restart(1);
  submit("a", 1);
  const std::string lucky = submit_to_fit("b", 90);
  workers.failing_refits = 2;
  set_limit(50);
  ASSERT_TRUE(clock->run_until([&] { return !adjustments(lucky).empty(); }));
  workers.failing_refits = 3;
  set_limit(40);
  EXPECT_EQ(finished(lucky).error.value().code, "probe_failed");
}

TEST_F(Recovery, JobsWaitWhileTheMediaRootIsGone) {
  const test::ScratchFolder media;
  restart(1, media.path());
  const std::string first = submit("a", 1);
  const std::string second = submit("b", 1);
  std::filesystem::remove(media.path());
  workers.end("a", fail(killed));
  ASSERT_TRUE(eventually([&] { return get(first).state == State::queued; }));
  EXPECT_EQ(get(second).waiting.value().reason, Waiting::Reason::media_root);
  EXPECT_EQ(error_of(scheduler->submit({FakeWorkers::job("c", 1)})).code, "media_root_unavailable");

  std::filesystem::create_directory(media.path());
  workers.end("a");
  workers.end("b");
  EXPECT_EQ(finished(second).state, State::succeeded);
  EXPECT_EQ(get(first).crashes, 0U);
}

TEST_F(Recovery, AFullStoreRefusesNewJobsAndHoldsTheOthersUntilItHasRoom) {
  restart(1);
  const std::string first = submit("a", 1);
  const std::string second = submit("b", 1);
  disk->full = true;
  EXPECT_EQ(error_of(scheduler->submit({FakeWorkers::job("c", 1)})).code, "store_failed");
  EXPECT_EQ(scheduler->view().obstacle().value().code, "store_failed");

  // A run may not publish unless its receipt is stored.
  workers.end("a");
  ASSERT_TRUE(eventually([&] { return get(first).state == State::queued; }));
  EXPECT_EQ(get(second).waiting.value().reason, Waiting::Reason::store);
  EXPECT_EQ(reserved(), Bytes{});

  workers.end("a");
  workers.end("b");
  disk->full = false;
  EXPECT_EQ(finished(first).state, State::succeeded);
  EXPECT_EQ(finished(second).attempts, 1U);
  EXPECT_FALSE(scheduler->view().obstacle());
}

TEST_F(Recovery, AnEndThatCannotBeStoredIsShownAndIsStoredLater) {
  const std::string id = submit("a", 1);
  disk->full = true;
  workers.end("a", fail(errc::disk_full, "no space"));
  EXPECT_EQ(finished(id).error.value().code, "disk_full");
  EXPECT_EQ(error_of(scheduler->remove(id)).code, "store_failed");
  disk->full = false;
  EXPECT_TRUE(clock->run_until([&] { return must(store->get(id)).state == State::failed; }));
}

TEST_F(Recovery, ACancelThatCannotBeStoredIsShownAndIsStoredLater) {
  restart(1);
  const std::string running = submit("a", 1);
  const std::string queued = submit("b", 1);
  disk->full = true;
  for (const std::string& id : {queued, running}) {
    EXPECT_EQ(must(scheduler->cancel(id)).state, State::cancelled);
  }
  EXPECT_EQ(must(store->get(queued)).state, State::queued);
  disk->full = false;
  EXPECT_TRUE(clock->run_until([&] { return must(store->unfinished()).empty(); }));
  EXPECT_EQ(get(queued).attempts, 0U);
  EXPECT_EQ(get(running).state, State::cancelled);
}

TEST_F(Recovery, ReadersDoNotWaitForTheDisk) {
  const std::string id = submit("a", 1);
  disk->stuck = true;
  auto writer = std::async(std::launch::async, [&] { return submit("b", 1); });
  EXPECT_TRUE(eventually([&] { return disk->held_up > 0; }));
  EXPECT_EQ(must(scheduler->view().get(id)).state, State::running);
  EXPECT_EQ(must(scheduler->view().list({})).jobs.size(), 1U);
  EXPECT_EQ(scheduler->view().summary().running, 1U);
  disk->stuck = false;
  disk->stuck.notify_all();
  EXPECT_EQ(get(writer.get()).state, State::running);
}

TEST_F(Recovery, ADrainLetsRunningJobsEndAndStartsNoOthers) {
  restart(1);
  const std::string running = submit("a", 1);
  const std::string queued = submit("b", 1);
  auto drained = std::async(std::launch::async, [&] { scheduler->drain(); });
  EXPECT_TRUE(eventually([&] { return scheduler->view().obstacle().has_value(); }));
  EXPECT_EQ(error_of(scheduler->submit({FakeWorkers::job("c", 1)})).code, "shutting_down");
  workers.end("a");
  drained.get();
  EXPECT_EQ(must(store->get(running)).state, State::succeeded);
  EXPECT_EQ(must(store->get(queued)).attempts, 0U);
}

TEST_F(Recovery, AJobThatOutlastsADrainIsQueuedAgainAtNoCost) {
  const std::string id = submit("a", 1);
  const auto drained = std::async(std::launch::async, [&] { scheduler->drain(); });
  EXPECT_TRUE(clock->run_until([&] { return drained.wait_for(0s) == std::future_status::ready; }));
  const Record stored = must(store->get(id));
  EXPECT_EQ(stored.state, State::queued);
  EXPECT_EQ(stored.crashes + stored.interruptions, 0U);
  EXPECT_EQ(reserved(), Bytes{});
}

TEST_F(Recovery, RequestsThatRaceWithOneKeyMakeOneJob) {
  const auto request = [&] {
    return must(scheduler->submit({FakeWorkers::job("a", 1)}, Idempotency{"key", "request"}));
  };
  auto first = std::async(std::launch::async, request);
  auto second = std::async(std::launch::async, request);
  const Accepted one = first.get();
  const Accepted other = second.get();
  EXPECT_EQ(one.record.id, other.record.id);
  EXPECT_NE(one.replayed, other.replayed);
  kill_and_restart();
  EXPECT_EQ(request().record.id, one.record.id);
}

TEST_F(Recovery, AFullQueueRefusesJobsUntilOneLeaves) {
  options.max_queued = 1;
  restart(1);
  submit("a", 1);
  const std::string queued = submit("b", 1);
  EXPECT_EQ(error_of(scheduler->submit({FakeWorkers::job("c", 1)})).code, "queue_full");
  must(scheduler->cancel(queued));
  EXPECT_EQ(get(submit("c", 1)).state, State::queued);
}

TEST_F(Recovery, RetentionRemovesFinishedJobsOnly) {
  options.retention = 1h;
  restart();
  const std::string running = submit("a", 1);
  const std::string done = submit("b", 1);
  workers.end("b");
  EXPECT_EQ(finished(done).state, State::succeeded);
  clock->advance(1h + 1s);
  scheduler->settle();
  EXPECT_EQ(error_of(scheduler->view().get(done)).code, "job_not_found");
  EXPECT_EQ(get(running).state, State::running);
}

}  // namespace
}  // namespace tidepool::jobs
