#include "pool/growth.h"

#include <gtest/gtest.h>

namespace tidepool {
namespace {

using namespace std::chrono_literals;
using Alarm = GrowthPolicy::Alarm;
using Growth = GrowthPolicy::Growth;

constexpr GrowthPolicy::Time start;

/// The producer waits for a frame, and the next one finds this downstream.
void wait_then_push(GrowthPolicy& policy, bool awaited, std::uint64_t queued,
                    GrowthPolicy::Duration at = {}) {
  policy.frame_returned();
  policy.wait_ended({Downstream::busy, 10ms});
  if (policy.needs_arrival_report()) {
    policy.frame_arrived(awaited, queued, policy.allowed_frames(false), start + at);
  }
}

TEST(GrowthPolicy, ConfiguredHeadroomIsUsedOnceAFrameReturnsAndUntilItIsRecalled) {
  GrowthPolicy policy{10, 2, GrowthPolicy::Headroom::configured};
  EXPECT_EQ(policy.allowed_frames(false), 10U);
  policy.frame_returned();
  EXPECT_EQ(policy.allowed_frames(false), 12U);
  EXPECT_EQ(policy.allowed_frames(true), 10U);
}

TEST(GrowthPolicy, HeadroomGrowsOnlyIfAStageStarvesWhileTheProducerWaits) {
  GrowthPolicy policy{10, 2};
  policy.frame_returned();
  EXPECT_FALSE(policy.needs_arrival_report())
      << "a slow producer starves its consumer, and no frame would help";
  wait_then_push(policy, false, 0);
  EXPECT_EQ(policy.allowed_frames(false), 10U);
  for (const std::uint64_t allowed : {11, 12, 12}) {
    wait_then_push(policy, true, 0);
    EXPECT_EQ(policy.allowed_frames(false), allowed);
  }
  EXPECT_EQ(policy.allowed_frames(true), 10U);
}

TEST(GrowthPolicy, HeadroomGrowsNoFurtherUntilItsLastFrameIsAllocated) {
  GrowthPolicy policy{10, 4};
  wait_then_push(policy, true, 0);
  policy.frame_arrived(true, 0, 10, start);
  EXPECT_EQ(policy.allowed_frames(false), 11U);
}

TEST(GrowthPolicy, FramesThatStayQueuedAreReleasedAndMoreSlowlyAfterRegrowth) {
  GrowthPolicy policy{10, 4};
  for (int i = 0; i < 4; ++i) {
    wait_then_push(policy, true, 0);
  }
  wait_then_push(policy, false, 3, 0s);
  wait_then_push(policy, false, 3, 5s);
  EXPECT_EQ(policy.allowed_frames(false), 12U);
  wait_then_push(policy, false, 1, 6s);
  wait_then_push(policy, false, 1, 1h);
  EXPECT_EQ(policy.allowed_frames(false), 12U) << "one spare frame stays";

  wait_then_push(policy, true, 0, 2h);
  wait_then_push(policy, false, 2, 2h);
  wait_then_push(policy, false, 2, 2h + 5s);
  EXPECT_EQ(policy.allowed_frames(false), 13U);
  wait_then_push(policy, false, 2, 2h + 10s);
  EXPECT_EQ(policy.allowed_frames(false), 12U);
}

TEST(GrowthPolicy, StarvationRaisesTheFloorOnceItIsConfirmed) {
  GrowthPolicy policy{10, 2};
  EXPECT_EQ(policy.decide({Downstream::starving, 500ms, 0ms}), Growth::none);
  EXPECT_EQ(policy.decide({Downstream::starving, 5ms, 5ms}), Growth::learn);
  policy.grew(Growth::learn);
  EXPECT_EQ(policy.allowed_frames(true), 11U);
}

TEST(GrowthPolicy, ASlowEncoderIsNoReasonToGrow) {
  GrowthPolicy policy{10, 2};
  EXPECT_EQ(policy.decide({Downstream::busy, 900ms, 900ms}), Growth::none);
  EXPECT_EQ(policy.decide({.downstream = Downstream::busy, .waited = 7s, .multiple_tracks = false}),
            Growth::none);
  EXPECT_EQ(policy.decide({.downstream = Downstream::busy, .waited = 7s, .computing = true}), Growth::none);
  EXPECT_EQ(policy.decide({Downstream::busy, 1min, 1min, false, true}), Growth::none);
  policy.wait_ended({Downstream::busy, 900ms});
  EXPECT_EQ(policy.decide({Downstream::busy, 3s, 3s}), Growth::none);
}

TEST(GrowthPolicy, AStallBorrowsSoonerEachTimeUntilAFrameReturns) {
  GrowthPolicy policy{10, 0};
  EXPECT_EQ(policy.decide({Downstream::mixed, 1s, 1s}), Growth::borrow);
  policy.grew(Growth::borrow);
  EXPECT_EQ(policy.decide({Downstream::mixed, 500ms, 500ms}), Growth::borrow);
  EXPECT_EQ(policy.allowed_frames(true), 11U) << "a recall would only bring the stall back";
  policy.frame_returned();
  EXPECT_EQ(policy.decide({Downstream::mixed, 500ms, 500ms}), Growth::none);
}

TEST(GrowthPolicy, FramesLearnedForASlowApplicationBecomeALoan) {
  GrowthPolicy policy{2, 0};
  const auto held_for = [](GrowthPolicy::Duration time) {
    return GrowthPolicy::ProducerWait{Downstream::starving, time, time, false, false, true};
  };
  EXPECT_EQ(policy.decide(held_for(10ms)), Growth::learn);
  policy.grew(Growth::learn);
  policy.frame_returned();
  policy.wait_ended(held_for(1ms));
  EXPECT_EQ(policy.floor(), 3U);
  EXPECT_EQ(policy.decide(held_for(80ms)), Growth::none);
  policy.wait_ended(held_for(80ms));
  EXPECT_EQ(policy.allowed_frames(true), 2U);
  EXPECT_EQ(policy.allowed_frames(false), 3U);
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

TEST(GrowthPolicy, ARefusalBehindABlockedStageFailsAtTheTimeout) {
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::busy, 59s, false, 60s), Alarm::warn);
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::busy, 60s, false, 60s), Alarm::fail);
  EXPECT_EQ(GrowthPolicy::alarm(Downstream::busy, 9s, false, 0s), Alarm::warn);
}

}  // namespace
}  // namespace tidepool
