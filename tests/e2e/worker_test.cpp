// Real workers, driven as the scheduler drives them.
#include <csignal>

#include "service/worker/process_workers.h"
#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using jobs::Publication;
using jobs::Status;

class RealWorker : public EndToEnd {
 protected:
  [[nodiscard]] jobs::ProcessWorkers workers(std::chrono::milliseconds stall_timeout = 60s) const {
    // The shell records its process id, which the worker keeps after the exec.
    return jobs::ProcessWorkers{{.command = {"/bin/sh",
                                             {"sh", "-c", R"(echo $$ >"$0" && exec "$@")", state / "pid",
                                              TIDEPOOL_PROGRAM, "worker", media.path()}},
                                 .budget_name = "workers",
                                 .stall_timeout = stall_timeout}};
  }

  void signal_worker(int signal) const { ::kill(std::stoi(contents_of(state / "pid")), signal); }

  static void ignore(const Status& /*status*/) {}

  const Job job{"clip.mkv",
                Engine::software,
                {{"out/a.mp4", {.speed = Speed::ultrafast}}, {"a.m3u8", {.speed = Speed::ultrafast}}}};
  Budget budget = must(Budget::open("workers", {.host = gib(1)}));
  Reservation reservation = must(budget.reserve({"the job"}));
  const jobs::Grant grant{reservation.ticket(), "the job", {"job-1"}};
};

TEST_F(RealWorker, ReportsItsMemoryAndAReceiptForItsOutputs) {
  Publication offered;
  Status last;
  must(workers().run(
      job, grant, {}, [&](const Status& status) { last = status; },
      [&](const Publication& publication) {
        offered = publication;
        EXPECT_FALSE(std::filesystem::exists(media / "a.m3u8"));
        return Result<>{};
      }));
  EXPECT_GT(last.observed[Domain::host()], mib(1));
  EXPECT_EQ(offered.result.progress.fraction, 1);
  EXPECT_EQ(offered.result.outputs.at(0).path, "out/a.mp4");
  EXPECT_EQ(offered.result.outputs.at(0).size.count(), std::filesystem::file_size(media / "out/a.mp4"));
  EXPECT_TRUE(must(workers().clean_up(job, grant.run, offered.receipt)));
  EXPECT_EQ(probe("out/a.mp4", "nb_read_frames"), "50");
}

TEST_F(RealWorker, AWorkerKilledJustBeforePublishingLeavesNothingAfterRecovery) {
  std::string receipt;
  const auto kill = [&](const Publication& publication) {
    receipt = publication.receipt;
    signal_worker(SIGKILL);
    return Result<>{};
  };
  EXPECT_EQ(error_of(workers().run(job, grant, {}, ignore, kill)).code, "worker_crashed");
  EXPECT_EQ(files_in("").size(), 4);
  std::filesystem::create_symlink("out", media / "out");
  EXPECT_FALSE(workers().clean_up(job, grant.run, receipt).has_value()) << "it cannot look through a loop";
  std::filesystem::remove(media / "out");
  EXPECT_FALSE(must(workers().clean_up(job, grant.run, receipt)));
  EXPECT_THAT(files_in(""), testing::ElementsAre("clip.mkv"));
}

TEST_F(RealWorker, AJobWithFitWhosePlanHasGrownPastTheLimitGetsLowerSettings) {
  const Job asked{.input = "clip.mkv", .outputs = {{"a.mp4", {.height = 720, .lookahead = 40}}}, .fit = true};
  const Bytes floor = must(workers().admit(asked, {gib(1), {}}, {})).memory.host.floor;
  budget.set_limits({floor - mib(1), {}});
  jobs::Grant rerun = grant;
  rerun.history.growth.host = mib(2);
  Status first;
  Status lowered;
  const Result<> outcome = workers().run(
      asked, rerun, {}, [&](const Status& status) { first = status; }, {},
      [&](const Status& status) { lowered = status; });
  EXPECT_EQ(error_of(outcome).code, "budget_too_small");
  EXPECT_EQ(first.memory.host.floor, floor) << "the node has counted the growth already";
  EXPECT_LE(lowered.memory.host.floor, floor - mib(1));
  EXPECT_EQ(lowered.memory.host.unplanned_growth, mib(2));
  EXPECT_FALSE(lowered.effective.value().adjustments.empty());
}

TEST_F(RealWorker, OneThatIsStoppedIsKilledAsStalled) {
  const auto stop = [&](const Status&) { signal_worker(SIGSTOP); };
  EXPECT_EQ(error_of(workers(1s).run(job, grant, {}, stop, {})).code, "stalled");
}

TEST_F(RealWorker, OneThatWaitsForMemoryIsNotStalled) {
  const Reservation everything = must(budget.reserve({"another", {Domain::host(), gib(1)}}));
  std::stop_source stop;
  std::jthread canceller;
  const auto on_status = [&](const Status& status) {
    if (status.waits_for && !canceller.joinable()) {
      canceller = std::jthread{[&] {
        // The wait must outlast the stall timeout on the worker's own clock, which a test cannot advance.
        std::this_thread::sleep_for(3s);
        stop.request_stop();
      }};
    }
  };
  EXPECT_EQ(error_of(workers(2s).run(job, grant, stop.get_token(), on_status, {})).code, "cancelled");
}

}  // namespace
}  // namespace tidepool::test
