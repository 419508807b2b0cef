#include <gtest/gtest.h>

#include "service/pipeline/frame_clock.h"
#include "service/pipeline/stall_watch.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;
using Times = FrameClock::Times;

constexpr GstClockTime none = GST_CLOCK_TIME_NONE;
constexpr GstClockTime ms = GST_MSECOND;

TEST(FrameClock, KeepsGoodTimesAndFillsInMissingOnes) {
  FrameClock clock{{25, 1}, true};
  EXPECT_EQ(clock.next({none, none}, 500 * ms), (Times{500 * ms, 40 * ms}));
  EXPECT_EQ(clock.next({700 * ms, 10 * ms}, 0), (Times{700 * ms, 10 * ms}));
  EXPECT_EQ(clock.next({none, none}, 0), (Times{710 * ms, 40 * ms}));
  EXPECT_EQ(clock.next({710 * ms, 40 * ms}, 0).start, 711 * ms);
}

TEST(FrameClock, CarriesOnWhenTheStreamsClockIsSetBack) {
  FrameClock clock{{25, 1}, true};
  EXPECT_EQ(clock.next({9000 * ms, 40 * ms}, 0).start, 9000 * ms);
  EXPECT_EQ(clock.next({0, 40 * ms}, 0).start, 9040 * ms);
  EXPECT_EQ(clock.next({100 * ms, 40 * ms}, 0).start, 9140 * ms);
}

TEST(FrameClock, DoesNotDriftAtAFractionalRate) {
  FrameClock clock{{30000, 1001}, false};
  for (int i = 0; i < 30000; ++i) {
    (void)clock.next({0, 0}, 0);
  }
  EXPECT_EQ(clock.next({0, 0}, 0).start, 1001 * GST_SECOND);
}

TEST(StallWatch, FiresWhenNothingMovesAndNothingRuns) {
  StallWatch watch{60s};
  EXPECT_FALSE(watch.stalled(50s, 1, 1s));
  EXPECT_FALSE(watch.stalled(109s, 1, 1s));
  EXPECT_TRUE(watch.stalled(110s, 1, 1100ms));
}

TEST(StallWatch, GivesWorkTenTimesAsLong) {
  StallWatch watch{60s};
  EXPECT_FALSE(watch.stalled(599s, 0, 599s));
  EXPECT_TRUE(watch.stalled(600s, 0, 600s));
}

}  // namespace
}  // namespace tidepool::pipeline
