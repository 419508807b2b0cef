#include "pool/growth.h"

#include <gtest/gtest.h>

namespace tidepool {
namespace {

using namespace std::chrono_literals;
using Alarm = GrowthPolicy::Alarm;
using Growth = GrowthPolicy::Growth;

constexpr GrowthPolicy::Time start;

/// The producer waits for a frame, and the next one finds this downstream.
void held_up(GrowthPolicy& policy, bool awaited, std::uint64_t queued, GrowthPolicy::Duration at = {}) {
  policy.frame_returned();
  policy.wait_ended({Downstream::busy, 10ms});
  if (policy.is_watching()) {
    policy.frame_arrived(awaited, queued, policy.allowance(false), start + at);
  }
}

TEST(GrowthPolicy, GrantedHeadroomIsUsedOnceFramesCirculateAndUntilItIsRecalled) {
  GrowthPolicy policy{10, 2, GrowthPolicy::Headroom::granted};
  EXPECT_EQ(policy.allowance(false), 10U);
  policy.frame_returned();
  EXPECT_EQ(policy.allowance(false), 12U);
  EXPECT_EQ(policy.allowance(true), 10U);
}

TEST(GrowthPolicy, HeadroomIsEarnedOnlyByAStageThatStarvesWhileTheProducerIsHeldUp) {
  GrowthPolicy policy{10, 2};
  policy.frame_returned();
  EXPECT_FALSE(policy.is_watching()) << "a slow producer starves its consumer, and no frame would help";
  held_up(policy, false, 0);
  EXPECT_EQ(policy.allowance(false), 10U);
  for (const std::uint64_t allowed : {11, 12, 12}) {
    held_up(policy, true, 0);
    EXPECT_EQ(policy.allowance(false), allowed);
  }
  EXPECT_EQ(policy.allowance(true), 10U);
}

TEST(GrowthPolicy, NothingMoreIsEarnedUntilTheLastFrameEarnedExists) {
  GrowthPolicy policy{10, 4};
  held_up(policy, true, 0);
  policy.frame_arrived(true, 0, 10, start);
  EXPECT_EQ(policy.allowance(false), 11U);
}

TEST(GrowthPolicy, FramesThatOnlyWaitInAQueueGoBackAndMoreSlowlyAfterAMistake) {
  GrowthPolicy policy{10, 4};
  for (int i = 0; i < 4; ++i) {
    held_up(policy, true, 0);
  }
  held_up(policy, false, 3, 0s);
  held_up(policy, false, 3, 5s);
  EXPECT_EQ(policy.allowance(false), 12U);
  held_up(policy, false, 1, 6s);
  held_up(policy, false, 1, 1h);
  EXPECT_EQ(policy.allowance(false), 12U) << "one spare frame stays";

  held_up(policy, true, 0, 2h);
  held_up(policy, false, 2, 2h);
  held_up(policy, false, 2, 2h + 5s);
  EXPECT_EQ(policy.allowance(false), 13U);
  held_up(policy, false, 2, 2h + 10s);
  EXPECT_EQ(policy.allowance(false), 12U);
}

TEST(GrowthPolicy, StarvationRaisesTheFloorOnceItIsConfirmed) {
  GrowthPolicy policy{10, 2};
  EXPECT_EQ(policy.decide({Downstream::starving, 500ms, 0ms}), Growth::none);
  EXPECT_EQ(policy.decide({Downstream::starving, 5ms, 5ms}), Growth::learn);
  policy.grew(Growth::learn);
  EXPECT_EQ(policy.allowance(true), 11U);
}

TEST(GrowthPolicy, ASlowEncoderIsNoReasonToGrow) {
  GrowthPolicy policy{10, 2};
  EXPECT_EQ(policy.decide({Downstream::busy, 900ms, 900ms}), Growth::none);
  EXPECT_EQ(policy.decide({.downstream = Downstream::busy, .waited = 7s, .tracks_meet = false}),
            Growth::none);
  EXPECT_EQ(policy.decide({.downstream = Downstream::busy, .waited = 7s, .computing = true}), Growth::none);
  EXPECT_EQ(policy.decide({Downstream::busy, 1min, 1min, false, true}), Growth::none);
  policy.wait_ended({Downstream::busy, 900ms});
  EXPECT_EQ(policy.decide({Downstream::busy, 3s, 3s}), Growth::none);
}

TEST(GrowthPolicy, AStandstillBorrowsEverSoonerUntilAFrameReturns) {
  GrowthPolicy policy{10, 0};
  EXPECT_EQ(policy.decide({Downstream::mixed, 1s, 1s}), Growth::borrow);
  policy.grew(Growth::borrow);
  EXPECT_EQ(policy.decide({Downstream::mixed, 500ms, 500ms}), Growth::borrow);
  EXPECT_EQ(policy.allowance(true), 11U) << "a recall would only bring the standstill back";
  policy.frame_returned();
  EXPECT_EQ(policy.decide({Downstream::mixed, 500ms, 500ms}), Growth::none);
}

TEST(GrowthPolicy, WhatASlowApplicationSeemedToNeedBecomesALoan) {
  GrowthPolicy policy{2, 0};
  const auto held_for = [](GrowthPolicy::Duration time) {
    return GrowthPolicy::Standstill{Downstream::starving, time, time, false, false, true};
  };
  EXPECT_EQ(policy.decide(held_for(10ms)), Growth::learn);
  policy.grew(Growth::learn);
  policy.frame_returned();
  policy.wait_ended(held_for(1ms));
  EXPECT_EQ(policy.floor(), 3U);
  EXPECT_EQ(policy.decide(held_for(80ms)), Growth::none);
  policy.wait_ended(held_for(80ms));
  EXPECT_EQ(policy.allowance(true), 2U);
  EXPECT_EQ(policy.allowance(false), 3U);
  EXPECT_EQ(policy.decide(held_for(300ms)), Growth::none);
}

TEST(GrowthPolicy, APausedPipelineNeitherGrowsNorAlarms) {
  EXPECT_EQ(GrowthPolicy(10, 2).decide({Downstream::paused, 1h, 1h}), Growth::none);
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
