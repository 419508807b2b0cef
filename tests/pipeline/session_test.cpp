#include <latch>
#include <stdexcept>

#include <tidepool/pipeline/session.h>

#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

class Sessions : public Clips {
 protected:
  Sessions() { make("in.mp4", picture() + "-preset ultrafast"); }

  /// Options whose first report of progress opens `running`, and then waits for `resume`.
  RunOptions pausing() {
    return {.on_progress = [this, is_first = true](const Progress&) mutable {
      if (std::exchange(is_first, false)) {
        running.count_down();
        resume.wait();
      }
    }};
  }

  std::latch running{1};
  std::latch resume{1};
};

TEST_F(Sessions, RunsInTheBackgroundAndShowsItsPlanAndProgress) {
  Session session = Session::start(job("in.mp4", "out.mp4"), pausing());
  running.wait();
  EXPECT_EQ(session.plan().value().input.video->width, 320);
  EXPECT_LT(session.progress().fraction, 1);
  EXPECT_FALSE(session.has_ended());
  EXPECT_EQ(listing(), "in.mp4");
  resume.count_down();

  Session moved = std::move(session);
  EXPECT_EQ(must(moved.result()).outputs.at(0).frames, 50);
  EXPECT_EQ(must(moved.result()).outputs.at(0).frames, 50);
  EXPECT_EQ(moved.progress().fraction, 1);
  EXPECT_EQ(streams("out.mp4", "nb_read_packets"), "50");
}

TEST_F(Sessions, ACancelLeavesNothing) {
  Session session = Session::start(job("in.mp4", "out.mp4"), pausing());
  running.wait();
  session.cancel();
  resume.count_down();
  EXPECT_EQ(error_of(session.result()).code, "cancelled");
  EXPECT_TRUE(session.has_ended());
  EXPECT_EQ(listing(), "in.mp4");
}

TEST_F(Sessions, DestroyingOneThatWaitsForMemoryCancelsIt) {
  Budget budget{Limits{gib(1), {}}};
  const Reservation everything = must(budget.reserve({"another job", {Domain::host(), gib(1)}}));
  {
    const Session session =
        Session::start(job("in.mp4", "out.mp4"), {.budget = budget,
                                                  .wait_timeout = std::chrono::hours{1},
                                                  .on_wait = [&](const Error&) { running.count_down(); }});
    running.wait();
  }
  EXPECT_TRUE(budget.snapshot().waiters.empty());
  EXPECT_EQ(listing(), "in.mp4");
}

TEST_F(Sessions, OneWithNoThreadDoesNothingUntilItsResultIsAskedFor) {
  Session session{job("missing.mp4", "out.mp4")};
  EXPECT_FALSE(session.plan());
  shell("mv in.mp4 missing.mp4");
  EXPECT_EQ(must(session.result()).outputs.at(0).frames, 50);
}

TEST_F(Sessions, TheResultThrowsWhatACallbackThrew) {
  Session session =
      Session::start(job("in.mp4", "out.mp4"),
                     {.on_progress = [](const Progress&) { throw std::domain_error{"callback"}; }});
  EXPECT_THROW((void)session.result(), std::domain_error);
  EXPECT_EQ(listing(), "in.mp4");
}

TEST_F(Sessions, AJobWithFitStartsAgainWithLowerSettingsWhenItsStreamOutgrowsTheLimit) {
  make("small.h264", picture("640x360") + "-preset ultrafast");
  make("large.h264", picture("1920x1080") + "-preset ultrafast");
  shell("cat small.h264 large.h264 > growing.h264");
  Job growing = job("growing.h264", "out.mp4", {.lookahead = 60});
  const Budget budget{Limits{must(plan_job(growing)).memory.floor()[Domain::host()] + mib(1), {}}};
  EXPECT_EQ(error_of(transcode(growing, {.budget = budget})).code, "budget_too_small");

  growing.fit = true;
  std::vector<std::string> restarts;
  std::vector<double> fractions;
  const Report report =
      must(transcode(growing, {.budget = budget,
                               .on_progress = [&](const Progress& now) { fractions.push_back(now.fraction); },
                               .on_restart = [&](const Error& why) { restarts.push_back(why.code); }}));
  EXPECT_THAT(restarts, testing::ElementsAre("budget_too_small"));
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_THAT(report.warnings, testing::Contains(testing::Field(&Warning::code, warning::settings_lowered)));
  EXPECT_EQ(streams("out.mp4", "nb_read_packets"), "100");
}

TEST_F(Sessions, AStreamThatFittingCannotMakeRoomForFailsWithItsMinimum) {
  make("small.h264", picture("64x48") + "-preset ultrafast");
  make("large.h264", picture("1920x1080") + "-preset ultrafast");
  shell("cat small.h264 large.h264 > growing.h264");
  Job growing = job("growing.h264", "out.mp4", {.lookahead = 60});
  const Budget budget{Limits{must(plan_job(growing)).memory.floor()[Domain::host()] + mib(1), {}}};
  const Bytes as_asked = error_of(transcode(growing, {.budget = budget})).shortfall.value().needed;
  growing.fit = true;
  const Bytes minimum = error_of(transcode(growing, {.budget = budget})).shortfall.value().needed;
  EXPECT_LT(minimum, as_asked);
  EXPECT_GT(minimum, budget.limits().host);
  EXPECT_EQ(must(transcode(growing, {.budget = Budget{Limits{minimum, {}}}})).outputs.at(0).frames, 100);
}

TEST_F(Sessions, APlanThatTheCallerHasEditedIsPlannedAgain) {
  JobPlan plan = must(plan_job(job("in.mp4", "out.mp4")));
  plan.job.outputs[0] = {folder / "small.mkv", {.height = 120, .speed = Speed::ultrafast}};
  must(run_job(plan));
  EXPECT_EQ(streams("small.mkv", "width,height"), "160,120");
}

}  // namespace
}  // namespace tidepool::test
