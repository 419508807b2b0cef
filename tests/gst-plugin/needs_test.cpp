#include "gst-plugin/pool/needs/x26x.h"
#include "tests/gst-plugin/launch.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

std::string through(const std::string& downstream, int frames = 90, const std::string& properties = "") {
  return small_frames(frames) + " ! adaptivepool name=pool " + properties + " ! " + downstream +
         " ! fakesink name=out";
}

class Encoder : public testing::TestWithParam<const char*> {};

// With no queue in between, the pool allocates exactly what the encoder holds.
TEST_P(Encoder, NeedIsReadExactly) {
  Launch launch{through(GetParam())};
  expect_all_pooled(launch, 90);
  EXPECT_EQ(launch.stat("learned-frames"), 0) << launch.needs();
  // What x265 holds varies by a frame from run to run.
  const std::uint64_t slack = std::string_view{GetParam()}.starts_with("x265enc") ? 1 : 0;
  EXPECT_LE(launch.stat("floor-frames") - launch.stat("peak-frames"), slack) << launch.needs();
  EXPECT_EQ(launch.stat("allocations"), launch.stat("peak-frames"));
  EXPECT_THAT(launch.needs(), testing::Not(HasSubstr("declared")));
}

INSTANTIATE_TEST_SUITE_P(
    Software, Encoder,
    testing::Values("x264enc", "x264enc threads=1", "x264enc threads=4 rc-lookahead=60",
                    "x264enc rc-lookahead=60 bframes=0 threads=3",
                    "x264enc speed-preset=veryfast rc-lookahead=40", "x264enc speed-preset=ultrafast",
                    "x264enc speed-preset=veryslow", "x264enc tune=zerolatency", "x264enc pass=quant",
                    "x264enc key-int-max=15", "x264enc sliced-threads=true threads=2",
                    "x264enc option-string=rc-lookahead=12:bframes=5:sync-lookahead=2", "x265enc",
                    "x265enc speed-preset=ultrafast", "x265enc tune=zerolatency",
                    "x265enc speed-preset=ultrafast option-string=rc-lookahead=40:bframes=6:frame-threads=2",
                    "x265enc speed-preset=ultrafast option-string=pools=8",
                    "x265enc option-string=rc-lookahead=0:bframes=0:frame-threads=2",
                    "vp8enc deadline=1 lag-in-frames=16", "vp9enc cpu-used=8",
                    "vp9enc cpu-used=8 lag-in-frames=5", "vp9enc cpu-used=8 lag-in-frames=0",
                    "av1enc cpu-used=5", "av1enc cpu-used=5 lag-in-frames=19", "openh264enc"));

class TightBudget : public testing::TestWithParam<const char*> {};

TEST_P(TightBudget, FinishesBehindADefaultQueueWithOneFrameToSpare) {
  const std::string downstream = std::string{"queue ! "} + GetParam();
  Launch roomy{through(downstream, 1)};
  ASSERT_TRUE(roomy.finish());
  const std::uint64_t budget = roomy.stat("floor-bytes") + small_frame_bytes;

  Launch launch{through(downstream, 150, "budget=" + std::to_string(budget))};
  expect_all_pooled(launch, 150);
  EXPECT_LE(launch.stat("peak-bytes"), budget);
}

INSTANTIATE_TEST_SUITE_P(Lookahead, TightBudget,
                         testing::Values("x265enc option-string=rc-lookahead=40",
                                         "vp9enc cpu-used=8 lag-in-frames=25", "x264enc rc-lookahead=60"));

TEST(Needs, AreFoundThroughBinsFiltersAndPassthroughElements) {
  Launch launch{
      through("identity ! videoconvert ! ( queue ! video/x-raw ! videoscale ) ! x265enc "
              "speed-preset=ultrafast name=far")};
  expect_all_pooled(launch, 90);
  EXPECT_THAT(launch.needs(), HasSubstr("far lookahead 5"));
  EXPECT_LE(launch.stat("allocations"), launch.stat("floor-frames") + launch.stat("headroom-frames"));
}

TEST(Needs, EndAtAConverter) {
  Launch launch{through("videoconvert ! video/x-raw,format=Y444 ! x264enc")};
  expect_all_pooled(launch, 90);
  EXPECT_EQ(launch.stat("peak-frames"), 1);
  EXPECT_EQ(launch.stat("floor-frames"), 1);
}

TEST(Needs, OfATeeAreThoseOfItsLongestBranch) {
  Launch launch{
      through("tee name=t ! queue ! vp9enc cpu-used=8 lag-in-frames=10 ! fakesink async=false t. ! queue ! "
              "vp9enc cpu-used=8 name=longest")};
  expect_all_pooled(launch, 90);
  EXPECT_THAT(launch.needs(), testing::StartsWith("longest lookahead 24, "));
  EXPECT_LE(launch.stat("floor-frames"), 27);
}

TEST(Needs, IncludeAQueuesMinimumThreshold) {
  Launch launch{through("queue name=delay min-threshold-buffers=20 ! openh264enc")};
  expect_all_pooled(launch, 90);
  EXPECT_THAT(launch.needs(), HasSubstr("delay queue 20"));
}

TEST(Needs, CanBeOverridden) {
  Launch launch{through("queue ! x264enc", 90, "downstream-frames=70 upstream-frames=2 headroom-frames=9")};
  expect_all_pooled(launch, 90);
  EXPECT_EQ(launch.stat("floor-frames"), 73);
  EXPECT_EQ(launch.stat("headroom-frames"), 9);
}

TEST(Learning, FindsTheNeedOfAnUnknownEncoder) {
  Launch launch{through("avenc_mpeg4 max-bframes=6")};
  expect_all_pooled(launch, 90);
  EXPECT_GE(launch.stat("learned-frames"), 6);
  EXPECT_LE(launch.stat("peak-frames"), 16);
}

TEST(Learning, MakesUpForAnOverrideThatIsTooLowBehindAQueue) {
  Launch launch{through("queue ! x264enc threads=1", 90, "downstream-frames=0")};
  expect_all_pooled(launch, 90);
  EXPECT_THAT(launch.stat("floor-frames"), testing::AllOf(testing::Ge(41), testing::Le(44)));
}

TEST(Learning, StopsAtTheBudgetWithAnError) {
  Launch launch{through("queue ! x264enc threads=1", 90,
                        "downstream-frames=0 budget=" + std::to_string(20 * small_frame_bytes))};
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "budget_too_small");
  EXPECT_THAT(launch.error.message, HasSubstr(" 20 frames"));
  EXPECT_EQ(launch.stat("peak-frames"), 20);
}

TEST(Learning, IsNotStarvedByHeadroomLentToAnEarlierPool) {
  Launch launch{
      "videotestsrc num-buffers=90 ! video/x-raw,format=Y444,width=128,height=128 ! adaptivepool ! queue ! "
      "videoconvert ! video/x-raw,format=I420 ! "
      "adaptivepool name=pool downstream-frames=0 wait-timeout=0 budget=" +
      std::to_string(14 * small_frame_bytes) +
      " ! x264enc speed-preset=veryfast threads=1 ! fakesink name=out"};
  expect_all_pooled(launch, 90);
}

TEST(Learning, DoesNotGrowForASlowConsumer) {
  Launch launch{through("queue max-size-buffers=200 ! identity sleep-time=5000 ! openh264enc")};
  expect_all_pooled(launch, 90);
  EXPECT_LE(launch.stat("peak-frames"), 8);
}

TEST(OptionString, ReadsAsTheCodecLibrariesDo) {
  const gst::OptionString options{
      "rc_lookahead=5: bframes=2:rc-lookahead=7:no-mbtree:sliced-threads:threads=auto::"};
  EXPECT_EQ(options.get("rc-lookahead"), 7U);
  EXPECT_EQ(options.get("bframes"), 2U);
  EXPECT_EQ(options.get("mbtree"), 0U);
  EXPECT_EQ(options.get("sliced-threads"), 1U);
  EXPECT_EQ(options.get("threads"), std::nullopt);
}

}  // namespace
}  // namespace tidepool::test
