#include <random>

#include <unistd.h>

#include "tests/service/node/scheduler_fixture.h"

namespace tidepool::jobs {
namespace {

Result<> short_of(std::uint64_t needed, std::uint64_t available) {
  return fail(
      Error{"budget_too_small", "too small", false, "", Shortfall{"host", mib(needed), mib(available)}});
}

TEST_F(SchedulerTest, AJobRunsWithinItsReservationAndReturnsIt) {
  const std::string id = submit("a", 60);
  EXPECT_EQ(reserved(), mib(60));
  ASSERT_TRUE(eventually([&] { return get(id).status.progress.frames == 7; }));
  EXPECT_THAT(must(scheduler->view().list({})).jobs.at(0).json, HasSubstr(R"("frames":7)"));

  workers.end("a");
  EXPECT_EQ(finished(id).state, State::succeeded);
  EXPECT_EQ(must(store->get(id)).state, State::succeeded);
  EXPECT_THAT(workers.runs_of("a"), testing::ElementsAre(FakeWorkers::job("a", 60)));
  EXPECT_EQ(reserved(), Bytes{});
}

TEST_F(SchedulerTest, AJobWhoseProbeFindsNoRoomIsQueuedAndPlannedBeforeItRuns) {
  workers.has_no_room_to_probe = true;
  const std::string id = submit("a", 60);
  restart();
  const std::string other = must(scheduler->submit({FakeWorkers::job("b", 200)})).record.id;
  EXPECT_THAT(get(id).waiting.value().message, HasSubstr("header"));
  EXPECT_EQ(reserved(), Bytes{});

  workers.has_no_room_to_probe = false;
  ASSERT_TRUE(clock->run_until([&] { return get(id).state == State::running; }));
  EXPECT_EQ(reserved(), mib(60));
  EXPECT_EQ(finished(other).error.value().code, "budget_too_small");
}

TEST_F(SchedulerTest, JobsWaitForMemoryAndSayWhyInBytes) {
  const std::string first = submit("a", 60);
  const std::string large = submit("b", 80);
  Job humble = FakeWorkers::job("c", 30);
  humble.priority = -1;
  const std::string held = must(scheduler->submit({humble})).record.id;

  const Waiting waiting = get(large).waiting.value();
  EXPECT_EQ(waiting.reason, Waiting::Reason::memory);
  EXPECT_EQ(waiting.shortfall.value().needed, mib(80));
  EXPECT_EQ(waiting.shortfall.value().available, mib(40));
  EXPECT_THAT(waiting.message, HasSubstr(first));
  const Waiting behind = get(held).waiting.value();
  EXPECT_EQ(behind.reason, Waiting::Reason::earlier_jobs);
  EXPECT_EQ(behind.shortfall.value().available, mib(20));
  EXPECT_THAT(behind.message, HasSubstr(large));

  must(scheduler->cancel(large));
  EXPECT_EQ(get(held).state, State::running);
  EXPECT_EQ(budget.snapshot().waiters.size(), 0U);
}

TEST_F(SchedulerTest, AHigherPriorityStartsFirstAlsoAfterARestart) {
  const std::string first = submit("a", 60);
  Job urgent = FakeWorkers::job("b", 60);
  urgent.priority = 1;
  const std::string id = must(scheduler->submit({urgent})).record.id;
  EXPECT_EQ(get(first).state, State::running);
  restart();
  EXPECT_EQ(get(id).state, State::running);
  EXPECT_EQ(get(first).state, State::queued);
}

TEST_F(SchedulerTest, AJobThatOnlyLoansKeepOutRecallsThem) {
  Reservation pool = must(budget.reserve({"a pool", {Domain::host(), mib(10)}}));
  std::optional<Charge> frames = must(pool.charge({Domain::host(), mib(70)}));
  EXPECT_FALSE(pool.recalled());
  const std::string large = submit("a", 80);
  EXPECT_EQ(get(large).waiting.value().shortfall.value().available, mib(30));
  EXPECT_TRUE(pool.recalled());

  // A loan that stays out does not stop the whole queue.
  const std::string small = submit("b", 5);
  EXPECT_EQ(get(small).waiting.value().reason, Waiting::Reason::earlier_jobs);
  clock->advance(std::chrono::milliseconds{2001});
  EXPECT_EQ(get(small).state, State::running);
  EXPECT_TRUE(pool.recalled());
  frames.reset();
  EXPECT_TRUE(eventually([&] { return get(large).state == State::running; }));
}

TEST_F(SchedulerTest, MemoryThatWasNotPlannedHoldsBackAdmissions) {
  Reservation other = must(budget.reserve({"other", {Domain::host(), mib(10)}}));
  other.report_unplanned({Domain::host(), mib(50)});
  const std::string id = submit("a", 50);
  EXPECT_EQ(get(id).waiting.value().shortfall.value().available, mib(40));
  other.report_unplanned({});
  EXPECT_TRUE(eventually([&] { return get(id).state == State::running; }));
}

TEST_F(SchedulerTest, ARunningJobSaysWhenItWaitsForMemory) {
  const std::string id = submit("thirsty", 1);
  ASSERT_TRUE(eventually([&] { return get(id).waiting.has_value(); }));
  EXPECT_EQ(get(id).state, State::running);
  EXPECT_EQ(get(id).waiting.value().shortfall.value().needed, mib(2));
  workers.end("thirsty");
  EXPECT_FALSE(finished(id).waiting);
}

TEST_F(SchedulerTest, AQueuedJobWithFitFollowsTheLimit) {
  submit("a", 100);
  Job job = FakeWorkers::job("b", 120);
  job.fit = true;
  const std::string id = must(scheduler->submit({job})).record.id;
  const auto is_fitted_to = [&](std::uint32_t size) {
    return get(id).status.effective.value().adjustments == std::vector{Adjustment{"lookahead", 120, size}};
  };
  EXPECT_TRUE(is_fitted_to(100));
  for (const std::uint32_t limit : {40, 70}) {
    set_limit(limit);
    EXPECT_TRUE(eventually([&] { return is_fitted_to(limit); }));
  }
  workers.end("a");
  workers.end("b");
  EXPECT_EQ(finished(id).request, job);
  EXPECT_TRUE(is_fitted_to(70));
  const Job given = workers.runs_of("b").at(0);
  EXPECT_EQ(given.outputs.at(0).video.lookahead, 70U);
  EXPECT_EQ(given.engine, Engine::software);
  EXPECT_TRUE(given.fit) << "the worker lowers the settings further if the stream grows";
}

TEST_F(SchedulerTest, AQueuedJobWithFitReportsItsMinimumWhenTheLimitFallsBelowIt) {
  submit("a", 100);
  const std::string id = submit_to_fit("b", 120, 12);
  set_limit(10);
  EXPECT_TRUE(eventually([&] { return get(id).waiting.value().shortfall.value().needed == mib(12); }));
  EXPECT_EQ(get(id).waiting.value().reason, Waiting::Reason::budget_too_small);
  EXPECT_EQ(adjustments(id), (std::vector{Adjustment{"lookahead", 120, 12}}));
  set_limit(50);
  EXPECT_TRUE(eventually([&] { return get(id).status.memory.host.floor == mib(50); }));
}

TEST_F(SchedulerTest, AJobWithFitThatOutgrowsTheLimitRunsAgainWithLowerSettings) {
  const std::string id = submit_to_fit("a", 80);
  workers.end("a", short_of(110, 100));
  workers.end("a", short_of(105, 100));
  workers.end("a");
  const Record job = finished(id);
  EXPECT_EQ(job.state, State::succeeded);
  EXPECT_EQ(job.attempts, 3U);
  EXPECT_EQ(job.status.memory.host.floor, mib(100));
  EXPECT_EQ(adjustments(id), (std::vector{Adjustment{"lookahead", 80, 65}}));
  EXPECT_EQ(workers.runs_of("a").at(1).outputs.at(0).video.lookahead, 70U);
}

TEST_F(SchedulerTest, FittingToANewLimitRemembersWhatTheStreamNeeded) {
  const Reservation other = must(budget.reserve({"other", {Domain::host(), mib(40)}}));
  const std::string id = submit_to_fit("a", 50);
  workers.end("a", short_of(80, 60));
  ASSERT_TRUE(eventually([&] { return get(id).state == State::queued; }));
  set_limit(70);
  EXPECT_TRUE(eventually([&] { return adjustments(id) == std::vector{Adjustment{"lookahead", 50, 40}}; }));
  EXPECT_EQ(get(id).status.memory.host.floor, mib(70));
}

TEST_F(SchedulerTest, AStreamThatFittingCannotMakeRoomForFailsAtOnce) {
  const std::string id = submit_to_fit("a", 80, 10);
  workers.end("a", short_of(175, 100));
  EXPECT_EQ(finished(id).state, State::failed);
  EXPECT_EQ(get(id).attempts, 1U);
}

TEST_F(SchedulerTest, FittingToTheStreamIsBounded) {
  const std::string id = submit_to_fit("a", 100);
  for (int run = 0; run < 20; ++run) {
    workers.end("a", short_of(101, 100));
  }
  EXPECT_EQ(finished(id).attempts, max_reruns + 1);
}

TEST(ExplainWait, NamesThoseThatAJobWaitsBehind) {
  const auto host = [](std::uint64_t mebibytes) { return Demand{Domain::host(), mib(mebibytes)}; };
  BudgetSnapshot budget{.limits = {mib(100), mib(100)}};
  budget.waiters = {{"a pipeline", host(90), 1},
                    {"on a GPU", {Domain::gpu("gpu0", false), mib(5)}, 1},
                    {"job a", host(70), ::getpid()}};
  const WaitCause hold{{0, Waiting::Reason::memory, {"host", mib(20), mib(10)}},
                       {{.floor = host(70), .job_id = "a"}}};
  const std::string message = explain_wait("b", hold, budget).message;
  EXPECT_THAT(message, testing::ContainsRegex("a pipeline of process 1 .* 90.0 MiB.*job a .* 70.0 MiB$"));
  EXPECT_THAT(message,
              testing::Not(testing::AnyOf(HasSubstr("on a GPU"), testing::ContainsRegex("job a.*job a"))));
}

TEST_F(SchedulerTest, AJobNamesTheOneAheadOfItThatWaitsForLoans) {
  Reservation pool = must(budget.reserve({"a pool", {Domain::host(), mib(10)}}));
  const Charge frames = must(pool.charge({Domain::host(), mib(30)}));
  const std::string first = submit("a", 80);
  EXPECT_THAT(get(submit("b", 20)).waiting.value().message,
              testing::AllOf(HasSubstr(first), HasSubstr("80.0 MiB")));
}

TEST_F(SchedulerTest, ASmallJobIsFoundBehindMoreLargeOnesThanTheWindowHolds) {
  submit("a", 50);
  std::string last;
  for (std::uint32_t i = 0; i < 2 * QueueWindow::width + 10; ++i) {
    last = submit("large" + std::to_string(i), 51 + i % 40);
  }
  EXPECT_EQ(get(last).waiting.value().reason, Waiting::Reason::memory);
  EXPECT_EQ(get(last).waiting.value().shortfall.value().available, mib(50));
  const std::string small = submit("b", 5);
  EXPECT_TRUE(clock->run_until([&] { return get(small).state == State::running; }));
  EXPECT_EQ(scheduler->view().summary().waiting.at(Waiting::Reason::memory), 2 * QueueWindow::width + 10);
}

TEST_F(SchedulerTest, JobsThatNoLongerFitHoldUpNoneHoweverManyTheyAre) {
  submit("a", 100);
  for (std::size_t i = 0; i < QueueWindow::width + 1; ++i) {
    submit("large" + std::to_string(i), 90);
  }
  const std::array small{submit("b", 5), submit("c", 5)};
  set_limit(50);
  workers.end("a");
  EXPECT_TRUE(eventually([&] { return get(small[1]).state == State::running; }));
  EXPECT_EQ(get(small[0]).state, State::running);
}

TEST_F(SchedulerTest, JobsBehindThoseThatNoLongerFitStartInTheirOrder) {
  submit("a", 100);
  for (std::size_t i = 0; i < QueueWindow::width; ++i) {
    submit("large" + std::to_string(i), 90);
  }
  const std::array alike{submit("b", 5), submit("c", 5), submit("d", 5)};
  const std::string last = submit("e", 6);
  set_limit(50);
  workers.end("a");
  ASSERT_TRUE(clock->run_until([&] { return scheduler->view().summary().running == 3; }));
  EXPECT_EQ(get(alike[2]).state, State::running);
  EXPECT_EQ(get(last).state, State::queued);
}

TEST_F(SchedulerTest, ASubmissionReadsNoMoreOfALongQueueThanOfAShortOne) {
  submit("a", 60);
  std::vector<std::size_t> rows;
  for (int i = 0; i < 150; ++i) {
    const std::size_t before = disk->rows_read;
    submit(std::to_string(i), 50);
    rows.push_back(disk->rows_read - before);
  }
  EXPECT_LE(std::ranges::max(rows), 3 * QueueWindow::width);
}

TEST_F(SchedulerTest, AFullGpuHoldsUpOnlyItsOwnJobs) {
  restart(8);
  const std::string first = submit_to("gpu0", "a", 60);
  const std::string large = submit_to("gpu0", "b", 50);
  const std::string small = submit_to("gpu0", "c", 45);
  const std::string other = submit_to("gpu1", "d", 90);
  const std::string other_blocked = submit_to("gpu1", "e", 20);
  const std::string software = submit("f", 10);

  for (int start = 0; start < 2; ++start) {
    EXPECT_EQ(get(large).waiting.value().shortfall.value().domain, "gpu0");
    EXPECT_EQ(get(small).state, State::queued);
    EXPECT_EQ(get(other).state, State::running);
    EXPECT_EQ(get(other_blocked).waiting.value().shortfall.value().domain, "gpu1");
    EXPECT_EQ(get(software).state, State::running);
    EXPECT_EQ(budget.snapshot().reserved[Domain::gpu("gpu0", false)], mib(60));
    EXPECT_EQ(budget.snapshot().reserved[Domain::gpu("gpu1", false)], mib(90));
    restart(8);
  }

  workers.end("a");
  finished(first);
  EXPECT_EQ(get(large).state, State::running);
  EXPECT_EQ(get(small).state, State::running);
  EXPECT_EQ(get(other_blocked).state, State::queued);
}

TEST_F(SchedulerTest, AJobRunsOnTheGpuThatIsCharged) {
  const std::string id = submit_to("", "a", 60);
  workers.end("a");
  EXPECT_EQ(finished(id).request.device, "");
  EXPECT_EQ(workers.runs_of("a").at(0).device, "gpu0");
}

TEST_F(SchedulerTest, AGpuFaultFailsTheJobWithItsCode) {
  for (const ErrorKind& kind : {errc::gpu_busy, errc::gpu_hang, errc::gpu_failed, errc::frames_lost}) {
    const std::string id = submit_to("gpu1", "a", 60);
    workers.end("a", fail(kind, "the GPU misbehaved"));
    EXPECT_EQ(finished(id).attempts, 1U);
    const Record stored = must(store->get(id));
    EXPECT_EQ(stored.error.value().code, kind.code);
    EXPECT_TRUE(stored.error.value().retryable);
    EXPECT_EQ(stored.request.device, "gpu1");
  }
}

TEST_F(SchedulerTest, JobsWaitForASlot) {
  restart(1);
  submit("a", 1);
  const Waiting waiting = get(submit("b", 1)).waiting.value();
  EXPECT_EQ(waiting.reason, Waiting::Reason::job_slot);
  EXPECT_FALSE(waiting.shortfall);
  EXPECT_THAT(waiting.message, HasSubstr("max_jobs"));
}

TEST_F(SchedulerTest, MemoryThatAnotherUserOfTheBudgetReturnsIsNoticed) {
  std::optional<Reservation> other = must(budget.reserve({"other", {Domain::host(), mib(90)}}));
  const std::string id = submit("a", 50);
  EXPECT_EQ(get(id).state, State::queued);
  other.reset();
  // Reading the store does not wake the scheduler, so only its poll can notice.
  EXPECT_TRUE(clock->run_until([&] { return must(store->get(id)).state == State::running; }));
}

TEST_F(SchedulerTest, ARefusedJobIsNotStored) {
  EXPECT_EQ(error_of(scheduler->submit({FakeWorkers::job("a", 101)})).code, "budget_too_small");
  EXPECT_EQ(error_of(scheduler->submit({FakeWorkers::job("../a", 1)})).code, "path_outside_media_root");
  EXPECT_EQ(error_of(scheduler->submit({Job{"a"}})).code, "invalid_job");
  EXPECT_THAT(must(scheduler->view().list({})).jobs, testing::IsEmpty());
}

TEST_F(SchedulerTest, TwoUnfinishedJobsCannotShareAnOutput) {
  const std::string first = submit("a", 1);
  restart();
  const Error error = error_of(scheduler->submit({FakeWorkers::job("./a", 1)}));
  EXPECT_EQ(error.code, "output_conflict");
  EXPECT_THAT(error.message, HasSubstr(first));
  must(scheduler->cancel(first));
  EXPECT_TRUE(scheduler->submit({FakeWorkers::job("./a", 1)}));
}

TEST_F(SchedulerTest, AnOutputCannotBeTheFolderOfAnother) {
  submit("x.mp4/a", 1);
  for (const char* name : {"x", "x.mp4/a.mp4/b"}) {
    EXPECT_EQ(error_of(scheduler->submit({FakeWorkers::job(name, 1)})).code, "output_conflict");
  }
  EXPECT_TRUE(scheduler->submit({FakeWorkers::job("x.mp4/a.mp4", 1)}));
  Job both = FakeWorkers::job("y", 1);
  both.outputs.push_back({"y.mp4/z.mp4"});
  EXPECT_EQ(error_of(scheduler->submit({both})).field, "/outputs/1/path");
}

TEST_F(SchedulerTest, CancellingLetsTheNextJobStart) {
  const std::string running = submit("a", 60);
  const std::string blocked = submit("b", 100);
  const std::string behind = submit("c", 50);

  EXPECT_EQ(must(scheduler->cancel(blocked)).state, State::cancelled);
  EXPECT_THAT(workers.runs_of("b"), testing::IsEmpty());

  must(scheduler->cancel(running));
  EXPECT_EQ(finished(running).state, State::cancelled);
  EXPECT_EQ(get(behind).state, State::running);
  EXPECT_EQ(reserved(), mib(50));
  EXPECT_EQ(must(scheduler->cancel(running)).state, State::cancelled);
}

TEST_F(SchedulerTest, AFailedJobIsNeitherRetriedNorCancelled) {
  const std::string id = submit("a", 1);
  workers.end("a", fail(errc::input_corrupt, "bad"));
  EXPECT_EQ(finished(id).error.value().code, "input_corrupt");
  EXPECT_EQ(get(id).attempts, 1U);
  EXPECT_EQ(error_of(scheduler->cancel(id)).code, "job_finished");
  EXPECT_EQ(error_of(scheduler->cancel("none")).code, "job_not_found");
}

TEST_F(SchedulerTest, AJobThatFallsShortRunsAgainWithMoreWhileThereIsMore) {
  const std::string id = submit("a", 20);
  workers.end("a", short_of(50, 20));
  ASSERT_TRUE(eventually([&] { return workers.runs_of("a").size() == 2; }));
  EXPECT_EQ(reserved(), mib(50));
  EXPECT_EQ(get(id).status.memory.host.planned, mib(50));

  workers.end("a", short_of(500, 50));
  EXPECT_EQ(finished(id).error.value().code, "budget_too_small");
}

TEST_F(SchedulerTest, RerunsAreBoundedAndNeedALargerFloor) {
  const std::string same = submit("a", 20);
  workers.end("a", short_of(20, 10));
  EXPECT_EQ(finished(same).attempts, 1U);

  const std::string creeping = submit("b", 1);
  for (std::uint64_t needed = 2; needed < 50; ++needed) {
    workers.end("b", short_of(needed, 1));
  }
  EXPECT_EQ(finished(creeping).attempts, 9U);
}

TEST_F(SchedulerTest, AJobThatStartsAsTheLimitIsLoweredWaitsAgain) {
  const std::string id = submit("a", 60);
  set_limit(50);
  workers.end("a", short_of(60, 50));
  ASSERT_TRUE(eventually([&] { return get(id).state != State::running; }));
  EXPECT_EQ(get(id).waiting.value().reason, Waiting::Reason::budget_too_small);
}

TEST_F(SchedulerTest, AJobThatNoLongerFitsStaysQueuedAndDoesNotBlockOthers) {
  const std::string large = submit("a", 90);
  const std::string small = submit("b", 20);
  scheduler.reset();
  budget.set_limits({mib(50), mib(50)});
  restart();
  EXPECT_EQ(get(large).waiting.value().reason, Waiting::Reason::budget_too_small);
  EXPECT_EQ(get(small).state, State::running);
  set_limit(110);
  EXPECT_EQ(get(large).state, State::running);
}

TEST_F(SchedulerTest, ConcurrentClientsNeverOverdrawTheBudget) {
  const auto client = [&](unsigned seed) {
    std::mt19937 random{seed};
    for (int i = 0; i < 12; ++i) {
      const std::string name = std::to_string(seed) + "-" + std::to_string(i);
      const std::string id = submit(name, 1 + random() % 100);
      EXPECT_LE(reserved(), mib(100));
      EXPECT_LE(must(scheduler->view().list({.states = {State::running}})).jobs.size(), 3U);
      workers.end(name);
      if (random() % 2 == 0) {
        (void)scheduler->cancel(id);  // It races with the job's end, and either may win.
      }
      EXPECT_NE(finished(id).state, State::failed);
    }
  };
  {
    const std::array clients{std::jthread{client, 1}, std::jthread{client, 2}, std::jthread{client, 3},
                             std::jthread{client, 4}};
  }
  EXPECT_EQ(must(scheduler->view().list({})).jobs.size(), 48U);
  EXPECT_EQ(reserved(), Bytes{});
}

}  // namespace
}  // namespace tidepool::jobs
