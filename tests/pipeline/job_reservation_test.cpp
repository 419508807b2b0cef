#include "service/pipeline/run/job_reservation.h"

#include <gtest/gtest.h>

#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

TEST(JobReservation, ChargesWhatIsObservedBeyondTheAccount) {
  const Domain gpu = Domain::gpu("card", false);
  const Budget shared{Limits{mib(1), mib(150)}};
  const JobPlan plan{
      .job = {.outputs = {{"out.mp4"}}},
      .memory = must(make_plan({}, std::vector<Overhead>{{gpu, "encoder", reason::driver, mib(100)}}))};
  {
    const auto reservation = must(pipeline::JobReservation::reserve(plan, {.budget = shared}));
    const auto observe = [&](Bytes used) {
      reservation->charge_excess({gpu, used});
      return reservation->check_unplanned();
    };
    must(observe(mib(80)));
    EXPECT_EQ(shared.snapshot().reserved[gpu], mib(100));
    must(observe(mib(130)));
    must(observe(mib(130)));
    EXPECT_EQ(shared.snapshot().reserved[gpu], mib(130));
    EXPECT_EQ(error_of(Budget{shared}.reserve({"another job", {gpu, mib(30)}})).code, "budget_busy");
    must(observe(mib(110)));
    EXPECT_EQ(shared.snapshot().reserved[gpu], mib(110));
    EXPECT_EQ(reservation->usage().peak[gpu], mib(130));

    const Error stopped = reservation->for_whole_job(error_of(observe(mib(151))));
    EXPECT_EQ(stopped.code, "over_budget");
    EXPECT_EQ(stopped.shortfall->needed, mib(151));
    EXPECT_EQ(stopped.shortfall->available, mib(150));
  }
  EXPECT_TRUE(shared.snapshot().reserved.empty());
}

}  // namespace
}  // namespace tidepool::test
