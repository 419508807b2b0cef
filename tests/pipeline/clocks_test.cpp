#include <functional>
#include <map>

#include <gtest/gtest.h>

#include "service/pipeline/input/timeline.h"
#include "service/pipeline/run/stall_detector.h"
#include "service/pipeline/run/wait_timer.h"
#include "service/pipeline/tracks/audio_clock.h"
#include "service/pipeline/tracks/audio_loss_counter.h"
#include "service/pipeline/tracks/frame_clock.h"
#include "service/pipeline/tracks/jitter_filter.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr GstClockTime none = GST_CLOCK_TIME_NONE;
constexpr GstClockTime ms = GST_MSECOND;

TEST(FrameClock, KeepsGoodTimesAndFillsInMissingOnes) {
  FrameClock clock{{25, 1}, true};
  EXPECT_EQ(clock.next({none, none}, 500 * ms), (FrameTimes{500 * ms, 40 * ms}));
  EXPECT_EQ(clock.next({700 * ms, 10 * ms}, 0), (FrameTimes{700 * ms, 10 * ms}));
  EXPECT_EQ(clock.next({none, none}, 0), (FrameTimes{710 * ms, 40 * ms}));
  EXPECT_EQ(clock.next({710 * ms, 40 * ms}, 0).start, 711 * ms);
}

TEST(FrameClock, ContinuesWhenTimestampsJumpBack) {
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

TEST(FrameClock, UndoesOnlyRoundingToMilliseconds) {
  FrameClock clock{{30, 1}, true, ms};
  EXPECT_EQ(clock.next({0, 33 * ms}, 0), (FrameTimes{0, 33'333'333}));
  EXPECT_EQ(clock.next({33 * ms, 33 * ms}, 0).start, 33'333'333);
  EXPECT_EQ(clock.next({70 * ms, 33 * ms}, 0).start, 70 * ms);
}

/// Places a packet of 100 ms on the timeline. Both times are in milliseconds.
std::int64_t placed(InputTimeline& timeline, int track, std::int64_t time) {
  AVPacket packet{.pts = time, .dts = time, .stream_index = track, .duration = 100};
  timeline.place(packet, {1, 1000}, true);
  return packet.pts / 1'000'000;
}

TEST(InputTimeline, TracksStayInSyncAcrossAJumpInEitherDirection) {
  for (const std::int64_t second_start : {0, 900'000}) {
    InputTimeline timeline{50s, true};
    EXPECT_EQ(placed(timeline, 0, 50'000), 0);
    EXPECT_EQ(placed(timeline, 1, 50'020), 20);
    EXPECT_EQ(placed(timeline, 0, second_start), 120);
    EXPECT_EQ(placed(timeline, 1, 50'120), 120);
    EXPECT_EQ(placed(timeline, 1, second_start + 150), 270);
  }
}

TEST(InputTimeline, APauseInOneTrackIsNotAJump) {
  InputTimeline timeline{0s, true};
  EXPECT_EQ(placed(timeline, 1, 0), 0);
  for (std::int64_t time = 0; time < 60'000; time += 1000) {
    EXPECT_EQ(placed(timeline, 0, time), time);
  }
  EXPECT_EQ(placed(timeline, 1, 59'500), 59'500);
}

TEST(StallDetector, FiresWhenNothingMovesAndNothingRuns) {
  StallDetector watch{60s};
  EXPECT_FALSE(watch.stalled(50s, 1, 1s));
  EXPECT_FALSE(watch.stalled(109s, 1, 1s));
  EXPECT_TRUE(watch.stalled(110s, 1, 1100ms));
}

TEST(StallDetector, WaitsTenTimesAsLongWhileTheProcessorIsBusy) {
  StallDetector watch{60s};
  EXPECT_FALSE(watch.stalled(599s, 0, 599s));
  EXPECT_TRUE(watch.stalled(600s, 0, 600s));
}

TEST(WaitTimer, FailsWithTheReasonOfTheWaitThatTookTooLong) {
  WaitTimer watch{60s};
  watch.explain({"budget_busy", "the first"});
  EXPECT_TRUE(watch.look(10s, true));
  EXPECT_TRUE(watch.look(20s, false));
  EXPECT_TRUE(watch.look(30s, true));
  EXPECT_TRUE(watch.look(100s, true)) << "the first wait's reason says nothing of this one";
  watch.explain({"budget_busy", "the second"});
  const Result<> outcome = watch.look(101s, true);
  ASSERT_FALSE(outcome);
  EXPECT_EQ(outcome.error().message, "the second");
}

TEST(WaitTimer, KeepsAReasonThatCameBeforeItsWait) {
  WaitTimer watch{60s};
  watch.explain({"budget_busy", "early"});
  EXPECT_TRUE(watch.look(0s, false));
  EXPECT_TRUE(watch.look(1s, true));
  EXPECT_FALSE(watch.look(62s, true));
}

TEST(AudioClock, UsesThePacketTimestampOnlyForTheFirstFrame) {
  AudioClock clock;
  clock.sent(5s, {1, 1000});
  clock.sent(6s, {1, 1000});
  EXPECT_EQ(clock.decoded({}, 8000, 8000), 5s);
  EXPECT_EQ(clock.decoded({}, 8000, 8000), std::nullopt);
  EXPECT_EQ(clock.end(), 7s);
}

TEST(AudioClock, IgnoresSampleCountTimestampsAfterARateChange) {
  AudioClock clock;
  clock.sent(0s, {1, 8000});
  EXPECT_EQ(clock.decoded(0s, 8000, 8000), 0s);
  clock.sent(1s, {1, 8000});
  EXPECT_EQ(clock.decoded(1s, 16000, 16000), std::nullopt);
  EXPECT_EQ(clock.end(), 2s);
}

/// Returns the lost time for a sequence of 100 ms packets, in which `g` is a good one and `b` a bad one.
Time lost_of(std::string_view packets) {
  AudioLossCounter loss_counter{0, false};
  Span span;
  for (const char packet : packets) {
    span = {span.end, span.end + 100ms};
    packet == 'g' ? loss_counter.decoded(span) : loss_counter.rejected(span, "junk");
  }
  Time lost{};
  for (const Loss& loss : loss_counter.losses()) {
    lost += loss.span.length();
  }
  return lost;
}

TEST(AudioLossCounter, IgnoresOnlyAShortBadStartAndABadLastPacket) {
  EXPECT_EQ(lost_of("bbggb"), 0ms);
  EXPECT_EQ(lost_of("gbg"), 100ms);
  EXPECT_EQ(lost_of("bbbbbg"), 500ms);
  EXPECT_EQ(lost_of("gbbbbb"), 500ms);
}

/// Filters 100 ms frames with the given timestamps. Returns those that do not directly follow the previous
/// frame, with their times in milliseconds.
std::map<int, std::int64_t> moves_of(const std::function<int(int frame)>& stamp) {
  constexpr int frames = 100;
  JitterFilter filter;
  std::map<int, std::int64_t> moves;
  for (int pushed = 0, popped = 0; popped < frames;) {
    if (pushed < frames && !filter.is_ready()) {
      filter.push(stamp(pushed++) * 1ms, 100ms);
    } else if (const std::optional<Time> start = filter.pop(pushed == frames); ++popped > 1 && start) {
      moves[popped - 1] = *start / 1ms;
    }
  }
  return moves;
}

TEST(JitterFilter, KeepsGapsAndOverlapsButRemovesBurstsAndOutliers) {
  using Moves = std::map<int, std::int64_t>;
  EXPECT_EQ(moves_of([](int frame) { return frame / 15 * 1500; }), Moves{});
  EXPECT_EQ(moves_of([](int frame) { return (frame + 4) / 5 * 500; }), Moves{});
  EXPECT_EQ(moves_of([](int frame) { return frame == 30 ? 9'000'000 : frame * 100; }), Moves{});
  EXPECT_EQ(moves_of([](int frame) { return frame * 100 + (frame >= 30 ? 700 : 0); }), (Moves{{30, 3700}}));
  EXPECT_EQ(moves_of([](int frame) { return frame * 100 - (frame >= 30 ? 200 : 0); }), (Moves{{30, 2800}}));
}

}  // namespace
}  // namespace tidepool::pipeline
