#include "pool/growth.h"

#include <gtest/gtest.h>

namespace tidepool {
namespace {

using namespace std::chrono_literals;
using Alarm = GrowthPolicy::Alarm;
using Growth = GrowthPolicy::Growth;

TEST(GrowthPolicy, HeadroomIsUsedOnceFramesCirculateAndUntilItIsRecalled) {
  GrowthPolicy policy{10, 2};
  EXPECT_EQ(policy.allowance(false), 10U);
  policy.frame_returned();
  EXPECT_EQ(policy.allowance(false), 12U);
  EXPECT_EQ(policy.allowance(true), 10U);
}

TEST(GrowthPolicy, StarvationRaisesTheFloorOnceItIsConfirmed) {
  GrowthPolicy policy{10, 2};
  EXPECT_EQ(policy.decide(Downstream::starving, 500ms, 0ms), Growth::none);
  EXPECT_EQ(policy.decide(Downstream::starving, 5ms, 5ms), Growth::learn);
  policy.grew(Growth::learn);
  EXPECT_EQ(policy.allowance(true), 11U);
}

TEST(GrowthPolicy, ASlowEncoderIsNoReasonToGrow) {
  GrowthPolicy policy{10, 2};
  EXPECT_EQ(policy.decide(Downstream::busy, 900ms, 900ms), Growth::none);
  policy.wait_ended(900ms);
  EXPECT_EQ(policy.decide(Downstream::busy, 3s, 3s), Growth::none);
}

TEST(GrowthPolicy, AStandstillBorrowsEverSoonerUntilAFrameReturns) {
  GrowthPolicy policy{10, 0};
  EXPECT_EQ(policy.decide(Downstream::mixed, 1s, 1s), Growth::borrow);
  policy.grew(Growth::borrow);
  EXPECT_EQ(policy.decide(Downstream::mixed, 500ms, 500ms), Growth::borrow);
  EXPECT_EQ(policy.allowance(false), 11U);
  EXPECT_EQ(policy.allowance(true), 10U);
  policy.frame_returned();
  EXPECT_EQ(policy.decide(Downstream::mixed, 500ms, 500ms), Growth::none);
}

TEST(GrowthPolicy, APausedPipelineNeitherGrowsNorAlarms) {
  EXPECT_EQ(GrowthPolicy(10, 2).decide(Downstream::paused, 1h, 1h), Growth::none);
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::paused, 1h, false, 60s), Alarm::none);
}

TEST(GrowthPolicy, StarvationThatTheBudgetCanNeverEndFailsWithinFiveSeconds) {
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::starving, 1s, false, 60s), Alarm::none);
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::starving, 4s, false, 60s), Alarm::fail);
}

TEST(GrowthPolicy, MemoryThatOthersHoldIsAwaitedUntilTheTimeout) {
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::starving, 4s, true, 60s), Alarm::warn);
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::starving, 60s, true, 60s), Alarm::fail);
}

TEST(GrowthPolicy, ARefusalBehindABlockedStageDoesNotLastForEver) {
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::busy, 59s, false, 60s), Alarm::warn);
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::busy, 60s, false, 60s), Alarm::fail);
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::busy, 9s, false, 0s), Alarm::warn);
}

}  // namespace
}  // namespace tidepool
