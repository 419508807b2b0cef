#include <tidepool/gst/context.h>

#include "tests/gst-plugin/launch.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

std::string budget_of(std::uint64_t frames) {
  return " budget=" + std::to_string(frames * small_frame_bytes);
}

/// A pipeline whose floor is `frames`. If `count` is -1, it holds that floor until it is stopped.
std::string holding(int frames, int count, const std::string& properties) {
  return small_frames(count) + " ! adaptivepool name=pool downstream-frames=" + std::to_string(frames - 1) +
         " " + properties + " ! fakesink name=out sync=" + (count < 0 ? "true" : "false");
}

void start(Launch& launch) {
  launch.set_state(GST_STATE_PLAYING);
  ASSERT_TRUE(launch.wait_until([&] { return launch.frames_out() > 0; }));
}

TEST(Budget, TooSmallForTheFloorReportsTheShortfallAndASettingThatFits) {
  const std::string head =
      small_frames(90) + " ! adaptivepool name=pool" + budget_of(20) + " ! x264enc name=x threads=1 ";
  Launch launch{head + "rc-lookahead=60 ! fakesink name=out"};
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "budget_too_small");
  ASSERT_TRUE(launch.error.shortfall);
  EXPECT_EQ(launch.error.shortfall->needed, Bytes{61 * small_frame_bytes});
  EXPECT_EQ(launch.error.shortfall->available, Bytes{20 * small_frame_bytes});
  EXPECT_THAT(launch.error.message,
              testing::AllOf(HasSubstr("1499136 bytes"), HasSubstr("491520 bytes"),
                             HasSubstr("x lookahead 60"), HasSubstr("x rc-lookahead=19")));
  EXPECT_EQ(launch.stat("allocations"), 0);

  Launch fitted{head + "rc-lookahead=19 ! fakesink name=out"};
  expect_all_pooled(fitted, 90);
}

TEST(Budget, RejectsAnInvalidSize) {
  Launch launch{holding(1, 1, "budget=lots")};
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "invalid_budget");
  EXPECT_THAT(launch.error.message, HasSubstr("lots"));
}

TEST(Budget, IsSharedByThePoolsOfAPipeline) {
  const auto two_pools = [](std::uint64_t frames) {
    return small_frames(30) +
           " ! adaptivepool downstream-frames=9 ! videoconvert ! video/x-raw,format=NV12 ! adaptivepool "
           "name=pool "
           "downstream-frames=9" +
           budget_of(frames) + " ! fakesink name=out";
  };
  Launch enough{two_pools(20)};
  expect_all_pooled(enough, 30);
  Launch short_by_one{two_pools(19)};
  EXPECT_FALSE(short_by_one.finish());
  EXPECT_EQ(short_by_one.error.code, "budget_too_small");
}

TEST(Budget, SecondPipelineWaitsForANamedBudget) {
  const std::string shared = "budget-name=" + unique_name("turns") + budget_of(15);
  Launch first{holding(10, -1, shared)};
  start(first);
  Launch second{holding(10, 30, shared)};
  second.set_state(GST_STATE_PLAYING);
  ASSERT_TRUE(second.wait_until([&] { return second.warned("waiting_for_memory"); }));
  EXPECT_EQ(second.stat("allocations"), 0);

  first.set_state(GST_STATE_NULL);
  expect_all_pooled(second, 30);
}

TEST(Budget, WaitEndsInAnErrorAfterTheTimeout) {
  const std::string shared = "budget-name=" + unique_name("timeout") + " wait-timeout=1" + budget_of(15);
  Launch first{holding(10, -1, shared)};
  start(first);
  Launch second{holding(10, 30, shared)};
  EXPECT_FALSE(second.finish());
  EXPECT_EQ(second.error.code, "budget_busy");
  EXPECT_TRUE(second.error.retryable);
}

TEST(Budget, WaitEndsOnTeardown) {
  const std::string shared =
      "budget-name=" + unique_name("teardown") + " wait-timeout=100000" + budget_of(15);
  Launch first{holding(10, -1, shared)};
  start(first);
  Launch second{holding(10, 30, shared)};
  second.set_state(GST_STATE_PLAYING);
  ASSERT_TRUE(second.wait_until([&] { return second.warned("waiting_for_memory"); }));
  EXPECT_EQ(gst_element_set_state(second.pipeline(), GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
}

TEST(Budget, IsReleasedAtTheEndOfTheStream) {
  const std::string shared = "budget-name=" + unique_name("ended") + " wait-timeout=0" + budget_of(15);
  Launch first{holding(10, 30, shared)};
  expect_all_pooled(first, 30);
  Launch second{holding(10, 30, shared)};
  expect_all_pooled(second, 30);
}

TEST(Budget, RecallsLoansForAnotherPipelinesFloor) {
  const std::string shared = " budget-name=" + unique_name("recall") + budget_of(12);
  Launch first{small_frames(-1) + " ! adaptivepool name=pool headroom-frames=10" + shared +
               " ! queue ! fakesink name=out sync=true"};
  start(first);
  ASSERT_TRUE(first.wait_until([&] { return first.stat("allocated-frames") == 12; }));
  Launch second{holding(8, 30, shared)};
  expect_all_pooled(second, 30);
}

TEST(Budget, ApplicationsBudgetIsUsedAndFullyReleased) {
  const Budget budget{Limits{mib(8), {}}};
  {
    Launch launch{holding(10, -1, "budget=1")};
    gst::set_budget(launch.pipeline(), budget);
    start(launch);
    EXPECT_EQ(budget.snapshot().reserved[Domain::host()], Bytes{10 * small_frame_bytes});
    EXPECT_TRUE(launch.wait_until([&] { return launch.warned("budget_overridden"); }));
  }
  EXPECT_TRUE(budget.snapshot().reserved.empty());
  EXPECT_TRUE(budget.snapshot().allocated.empty());
}

}  // namespace
}  // namespace tidepool::test
