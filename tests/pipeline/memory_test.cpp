// Jobs whose memory changes while they run.

#include <future>

#include "pool/backends/host/pages.h"
#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

const Domain ram = Domain::host();

class GrowingStream : public Clips {
 protected:
  GrowingStream() {
    make("small.h264", picture("320x240") + " -preset ultrafast");
    make("large.h264", picture("1280x720") + " -preset veryfast -refs 6");
    shell("cat small.h264 large.h264 >in.h264");
  }

  JobPlan plan_for(const std::string& output) const { return must(plan_job(job("in.h264", output))); }

  /// The job's error when its budget covers only its initial plan.
  Error refusal() const {
    const JobPlan plan = plan_for("refused.mp4");
    return error_of(run_job(plan, {.budget = Budget{Limits{plan.memory.total()[ram], {}}}}));
  }
};

TEST_F(GrowingStream, FailsWithTheFloorThatIsEnough) {
  const Error error = refusal();
  EXPECT_EQ(error.code, "budget_too_small");
  EXPECT_THAT(error.message, HasSubstr("1280x720"));
  EXPECT_EQ(listing(), "in.h264 large.h264 small.h264");
  ASSERT_TRUE(error.shortfall);
  const Budget enough{Limits{error.shortfall->needed, {}}};
  EXPECT_EQ(must(run_job(plan_for("out.mp4"), {.budget = enough})).outputs.at(0).frames, 100U);
}

TEST_F(GrowingStream, WhatFitsAtFirstFitsWhenTheSizeFallsAndComesBack) {
  shell("cat large.h264 small.h264 large.h264 >in.h264");
  const JobPlan plan = plan_for("out.mp4");
  const Budget budget{Limits{plan.memory.floor()[ram], {}}};
  EXPECT_EQ(must(run_job(plan, {.budget = budget})).outputs.at(0).frames, 150U);
}

TEST_F(GrowingStream, WaitsForAnotherHolderWithoutCountingAsStalled) {
  const JobPlan plan = plan_for("out.mp4");
  Budget budget{Limits{gib(1), {}}};
  std::optional other = must(budget.reserve({"neighbour", {ram, gib(1) - plan.memory.total()[ram]}}));
  int reports_while_waiting = -1;
  const Report report = must(run_job(plan, {.budget = budget,
                                            .stall_timeout = 2s,
                                            .on_progress =
                                                [&](const Progress&) {
                                                  reports_while_waiting += reports_while_waiting >= 0 ? 1 : 0;
                                                  if (reports_while_waiting == 13) {
                                                    other.reset();
                                                  }
                                                },
                                            .on_wait =
                                                [&](const Error& why) {
                                                  EXPECT_THAT(why.message, HasSubstr("neighbour"));
                                                  reports_while_waiting = 0;
                                                }}));
  EXPECT_FALSE(other);
  EXPECT_EQ(report.outputs.at(0).frames, 100U);
}

TEST_F(GrowingStream, CanBeCancelledWhileItWaits) {
  const JobPlan plan = plan_for("out.mp4");
  Budget budget{Limits{gib(1), {}}};
  const Reservation other = must(budget.reserve({"neighbour", {ram, gib(1) - plan.memory.total()[ram]}}));
  std::stop_source stop;
  const RunOptions options{
      .budget = budget, .wait_timeout = 1h, .stop = stop.get_token(), .on_wait = [&](const Error&) {
        stop.request_stop();
      }};
  EXPECT_EQ(error_of(run_job(plan, options)).code, "cancelled");
  EXPECT_EQ(budget.snapshot().waiters.size(), 0U);
}

TEST_F(GrowingStream, ACallbackThatThrowsEndsTheWaitAndReturnsTheMemory) {
  const JobPlan plan = plan_for("out.mp4");
  Budget budget{Limits{gib(1), {}}};
  const Reservation other = must(budget.reserve({"neighbour", {ram, gib(1) - plan.memory.total()[ram]}}));
  const RunOptions options{.budget = budget, .wait_timeout = 1h, .on_wait = [](const Error&) {
                             throw std::runtime_error{"enough"};
                           }};
  EXPECT_THROW((void)run_job(plan, options), std::runtime_error);
  EXPECT_EQ(budget.snapshot().holders.size(), 1U);
  EXPECT_EQ(listing(), "in.h264 large.h264 small.h264");
}

TEST_F(GrowingStream, OneOfTwoJobsFailsWhenBothCannotGrow) {
  const Bytes first_floor = plan_for("a.mp4").memory.floor()[ram];
  const Bytes later_floor = refusal().shortfall->needed;
  Budget budget{Limits{first_floor + later_floor - mib(1), {}}};
  // Both floors are reserved up front, so neither job can finish before the other has begun.
  const auto run = [&](const char* output) {
    return [own = Budget::within(must(budget.reserve({output, {ram, first_floor}}))),
            plan = plan_for(output)]() mutable {
      return error_of(run_job(plan, {.budget = std::move(own), .wait_timeout = 1h}));
    };
  };
  auto a = run("a.mp4");
  auto b = run("b.mp4");
  auto other = std::async(std::launch::async, std::move(a));
  const Error first = b();
  const Error second = other.get();
  EXPECT_THAT((std::array{first.code, second.code}), testing::UnorderedElementsAre("none", "budget_deadlock"))
      << first.message << second.message;
}

TEST_F(Clips, TranscodeFitsAJobThatAllowsIt) {
  make("in.mp4", picture("640x360"));
  Job wanted = job("in.mp4", "out.mp4", {.lookahead = 100});
  const Budget budget{Limits{must(plan_job(wanted)).memory.floor()[ram] - mib(10), {}}};
  EXPECT_EQ(error_of(transcode(wanted, {.budget = budget})).code, "budget_too_small");
  wanted.fit = true;
  EXPECT_THAT(must(transcode(wanted, {.budget = budget})).warnings,
              testing::Contains(testing::Field(&Warning::code, "settings_lowered")));
}

class Leaking : public Clips {
 protected:
  /// The process takes 400 MiB more once the job runs.
  Result<Report> run(const Budget& budget, const VideoSettings& video) {
    make("in.mp4", "-f lavfi -i testsrc2=size=320x240:duration=20 -preset ultrafast");
    std::optional<host::Pages> leak;
    return transcode(job("in.mp4", "out.mp4", video), {.budget = budget,
                                                       .on_progress =
                                                           [&](const Progress&) {
                                                             if (!leak) {
                                                               leak = must(host::Pages::allocate(size));
                                                               std::fill_n(leak->data(), size.count(),
                                                                           std::byte{1});
                                                             }
                                                           },
                                                       .owns_process = true});
  }

  static constexpr Bytes size = mib(400);
};

TEST_F(Leaking, TheExcessIsChargedWhereThereIsRoom) {
  const Report report = must(run(Budget{Limits{gib(4), {}}}, {}));
  EXPECT_GT(report.progress.memory.accounted[ram], size);
  EXPECT_THAT(report.warnings, testing::Contains(testing::Field(&Warning::code, "plan_exceeded")));
}

TEST_F(Leaking, TheJobIsStoppedWhereThereIsNoRoom) {
  const Budget budget{Limits{size, {}}};
  const Error error = error_of(run(budget, {.speed = Speed::placebo}));
  EXPECT_EQ(error.code, "over_budget");
  EXPECT_THAT(error.message,
              testing::AllOf(HasSubstr("400.0 MiB"), HasSubstr("is idle"), HasSubstr("outside the pools"),
                             HasSubstr("more than was planned")));
  EXPECT_EQ(listing(), "in.mp4");
  EXPECT_TRUE(budget.snapshot().holders.empty());
}

}  // namespace
}  // namespace tidepool::test
