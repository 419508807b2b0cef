#include "service/pipeline/run/allowance.h"

#include <gtest/gtest.h>

#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

TEST(Allowance, ChargesWhatIsObservedBeyondTheAccount) {
  const Domain gpu = Domain::gpu("card", false);
  const Budget shared{Limits{mib(1), mib(150)}};
  const JobPlan plan{
      .job = {.outputs = {{"out.mp4"}}},
      .memory = must(make_plan({}, std::vector<Overhead>{{gpu, "encoder", reason::driver, mib(100)}}))};
  {
    const auto allowance = must(pipeline::Allowance::reserve(plan, {.budget = shared}));
    const auto observe = [&](Bytes used) {
      allowance->correct({gpu, used});
      return allowance->check_unplanned();
    };
    must(observe(mib(80)));
    EXPECT_EQ(shared.snapshot().reserved[gpu], mib(100));
    must(observe(mib(130)));
    must(observe(mib(130)));
    EXPECT_EQ(shared.snapshot().reserved[gpu], mib(130));
    EXPECT_EQ(error_of(Budget{shared}.reserve({"another job", {gpu, mib(30)}})).code, "budget_busy");
    must(observe(mib(110)));
    EXPECT_EQ(shared.snapshot().reserved[gpu], mib(110));
    EXPECT_EQ(allowance->standing().peak[gpu], mib(130));

    const Error stopped = allowance->for_whole_job(error_of(observe(mib(151))));
    EXPECT_EQ(stopped.code, "over_budget");
    EXPECT_EQ(stopped.shortfall->needed, mib(151));
    EXPECT_EQ(stopped.shortfall->available, mib(150));
  }
  EXPECT_TRUE(shared.snapshot().reserved.empty());
}

}  // namespace
}  // namespace tidepool::test
