// Checks how the lean encoders handle timestamps, events and settings.
#include <algorithm>
#include <filesystem>

#include <gmock/gmock.h>
#include <sched.h>

#include "gst-plugin/support/lean_encoder.h"
#include "tests/gst-plugin/encoder_harness.h"

namespace tidepool::test {
namespace {

using testing::ElementsAre;
using Times = std::vector<GstClockTimeDiff>;
constexpr auto frame_time = static_cast<GstClockTimeDiff>(EncoderHarness::frame_time);

Times even_times(int count) {
  Times times(count);
  std::ranges::generate(times, [next = 0]() mutable { return next++ * frame_time; });
  return times;
}

void expect_times(const std::vector<Packet>& packets, const Times& wanted) {
  Times shown;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    shown.push_back(packets[i].shown);
    EXPECT_LE(packets[i].decoded, packets[i].shown) << i;
    EXPECT_TRUE(i == 0 || packets[i].decoded > packets[i - 1].decoded) << i;
  }
  EXPECT_THAT(shown, testing::WhenSorted(testing::ElementsAreArray(wanted)));
}

std::vector<int> keyframes(const std::vector<Packet>& packets) {
  std::vector<int> numbers;
  for (const Packet& packet : packets) {
    if (packet.keyframe) {
      numbers.push_back(static_cast<int>(packet.shown / frame_time));
    }
  }
  return numbers;
}

class LeanEncoder : public testing::TestWithParam<std::string> {
 protected:
  static std::string with(const std::string& more = "") {
    return GetParam() + " speed-preset=superfast " + more;
  }
};

INSTANTIATE_TEST_SUITE_P(Each, LeanEncoder,
                         testing::Values("leanx264enc", "leanx265enc", "leanav1enc", "leanvp9enc"),
                         [](const auto& test) { return test.param; });

TEST_P(LeanEncoder, KeepsUnevenTimesExactly) {
  for (const char* rate : {",framerate=0/1", ",framerate=25/1"}) {
    EncoderHarness harness{with(), rate};
    Times times{7};
    for (int i = 1; i < 40; ++i) {
      times.push_back(times.back() +
                      std::array{33'366'667, 100'003, 700'000'001, 8'000'000}.at(i * i % 7 % 4));
    }
    for (const GstClockTimeDiff time : times) {
      ASSERT_EQ(harness.push(time), GST_FLOW_OK);
    }
    const std::vector<Packet> packets = harness.finish();
    expect_times(packets, times);
    EXPECT_EQ(std::ranges::is_sorted(packets, {}, &Packet::shown), !GetParam().starts_with("leanx26"));
  }
}

TEST_P(LeanEncoder, FillsInMissingTimes) {
  for (const int timed_from : {0, 5, 20}) {
    EncoderHarness harness{with()};
    for (int i = 0; i < 20; ++i) {
      ASSERT_EQ(harness.push(i >= timed_from && i % 3 == 0 ? i * frame_time : GST_CLOCK_TIME_NONE),
                GST_FLOW_OK);
    }
    expect_times(harness.finish(), even_times(20));
  }
}

TEST_P(LeanEncoder, EncodesStreamsShorterThanItsDelay) {
  for (const int count : {1, 2, 3}) {
    EncoderHarness harness{with()};
    harness.push_frames(count);
    expect_times(harness.finish(), even_times(count));
  }
}

TEST_P(LeanEncoder, MakesKeyframesOnRequestAndAtItsInterval) {
  for (const std::string rate : {"", "bitrate=200", "bitrate=200 rate-control=cbr"}) {
    EncoderHarness asked{with(rate)};
    asked.push_frames(13);
    asked.request_keyframe();
    asked.push_frames(17);
    const std::vector<Packet> packets = asked.finish();
    EXPECT_THAT(keyframes(packets), ElementsAre(0, 13)) << rate;
    expect_times(packets, even_times(30));

    EncoderHarness regular{with(rate + " key-int-max=11")};
    regular.push_frames(30);
    EXPECT_THAT(keyframes(regular.finish()), ElementsAre(0, 11, 22)) << rate;
  }
}

TEST_P(LeanEncoder, RestartsWhenTheFormatChanges) {
  EncoderHarness harness{with()};
  harness.push_frames(10);
  harness.set_format(",width=192,format=I420_10LE");
  Times times = even_times(10);
  // With frames this far apart, the new stream's first DTS would come before the old one's last unless it is
  // limited.
  for (int i = 0; i < 10; ++i) {
    times.push_back((10 + i * 25) * frame_time);
    ASSERT_EQ(harness.push(times.back()), GST_FLOW_OK);
  }
  const std::vector<Packet> packets = harness.finish();
  expect_times(packets, times);
  EXPECT_THAT(keyframes(packets), ElementsAre(0, 10));
}

TEST_P(LeanEncoder, IsResetByAFlushOrAStop) {
  for (const auto reset : {&EncoderHarness::flush, &EncoderHarness::restart}) {
    EncoderHarness harness{with()};
    harness.push_frames(12);
    (harness.*reset)();
    harness.push_frames(8);
    const std::vector<Packet> packets = harness.finish();
    expect_times(packets, even_times(8));
    EXPECT_THAT(keyframes(packets), ElementsAre(0));
  }
}

TEST_P(LeanEncoder, HasNoRankAndRaisesNoThreadsPriority) {
  EncoderHarness harness{with()};
  harness.push_frames(1);
  const auto factory = gst::adopt(gst_element_factory_find(GetParam().c_str()));
  EXPECT_EQ(gst_plugin_feature_get_rank(GST_PLUGIN_FEATURE(factory.get())), GST_RANK_NONE);
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    EXPECT_NE(::sched_getscheduler(std::stoi(thread.path().filename())), SCHED_FIFO);
  }
}

// SVT-AV1 is omitted, because the delay of its packets depends on the machine's load.
TEST(LeanEncoders, DeclareTheirLatencyFromTheFirstFrame) {
  for (const char* encoder :
       {"leanx264enc speed-preset=veryfast threads=3 rc-lookahead=20",
        "leanx264enc speed-preset=ultrafast threads=1", "leanx264enc speed-preset=slower rc-lookahead=5",
        "leanx265enc speed-preset=superfast threads=4",
        "leanvp9enc speed-preset=ultrafast bitrate=100 rc-lookahead=12"}) {
    EncoderHarness harness{encoder};
    harness.push_frames(1);
    const std::size_t declared = harness.latency() / frame_time;
    std::size_t most = 0;
    for (int i = 0; i < 40; ++i) {
      harness.push_frames(1);
      most = std::max(most, harness.frames_in_flight());
    }
    EXPECT_LE(most, declared) << encoder;
    EXPECT_GE(most + 3, declared) << encoder;
  }
}

TEST(LeanEncoders, RefuseWhatTheLibraryWouldIgnoreOrAlter) {
  const std::vector<std::array<std::string, 3>> cases{
      {"quality", "leanx264enc quality=20 bitrate=100"},
      {"rate-control", "leanx264enc rate-control=cbr"},
      {"max-bitrate", "leanx264enc bitrate=200 max-bitrate=100"},
      {"rc-lookahead", "leanx264enc rc-lookahead=30 key-int-max=20"},
      {"b-frames", "leanx264enc b-frames=3 key-int-max=3"},
      {"b-frames", "leanx264enc b-frames=3 quality=0.5"},
      {"ref-frames", "leanx264enc ref-frames=3 key-int-max=1"},
      {"rc-lookahead", "leanx265enc rc-lookahead=4 b-frames=4"},
      {"rc-lookahead", "leanx265enc rc-lookahead=4 key-int-max=1"},
      {"ref-frames", "leanx265enc ref-frames=7"},
      {"height", "leanx265enc", ",height=48"},
      {"width", "leanav1enc", ",width=62"},
      {"framerate", "leanav1enc", ",framerate=300/1"},
      {"quality", "leanav1enc quality=0"},
      {"quality", "leanav1enc quality=30.5"},
      {"rc-lookahead", "leanav1enc rc-lookahead=10"},
      {"rc-lookahead", "leanav1enc rc-lookahead=32"},
      {"rc-lookahead", "leanav1enc rc-lookahead=16 bitrate=100 rate-control=cbr speed-preset=fast"},
      {"speed-preset", "leanav1enc bitrate=100 rate-control=cbr"},
      {"threads", "leanav1enc bitrate=100 rate-control=cbr speed-preset=fast threads=4"},
      {"bitrate", "leanav1enc bitrate=100001"},
      {"max-bitrate", "leanav1enc bitrate=100 max-bitrate=200"},
      {"key-int-max", "leanav1enc key-int-max=1"},
      {"quality", "leanvp9enc quality=30.5"},
      {"rc-lookahead", "leanvp9enc rc-lookahead=10"},
      {"max-bitrate", "leanvp9enc bitrate=100 max-bitrate=200"},
      {"threads", "leanvp9enc threads=17"},
  };
  for (const auto& [property, encoder, format] : cases) {
    EncoderHarness harness{encoder, format};
    EXPECT_EQ(harness.push(0), GST_FLOW_ERROR) << encoder;
    const Error error = harness.error();
    EXPECT_EQ(error.code, "unsupported_setting") << encoder;
    EXPECT_THAT(error.message, testing::StartsWith(property + ": ")) << encoder;
  }
}

TEST(LeanEncoders, AcceptTheBoundaryValuesOfEachRule) {
  for (const char* encoder :
       {"leanx264enc quality=0", "leanx264enc key-int-max=1", "leanx265enc ref-frames=6",
        "leanx265enc ref-frames=7 b-frames=1", "leanx265enc ref-frames=8 rc-lookahead=0",
        "leanx265enc key-int-max=1", "leanav1enc quality=1 key-int-max=2",
        "leanav1enc bitrate=100000 rc-lookahead=80", "leanvp9enc quality=0 key-int-max=1 threads=16"}) {
    SCOPED_TRACE(encoder);
    EncoderHarness harness{encoder, ",width=64,height=64"};
    harness.push_frames(5);
    expect_times(harness.finish(), even_times(5));
  }
}

TEST(EncoderChoices, FollowTheUsableCpus) {
  using codecs::EncoderLibrary;
  const auto on = [](EncoderLibrary library, std::uint32_t cpus) {
    return codecs::choose(library, {}, {1920, 1080}, {cpus, 64}).value();
  };
  EXPECT_EQ(on(EncoderLibrary::x264, 2).threads, 3);
  EXPECT_EQ(on(EncoderLibrary::x264, 2).sync_lookahead, 2);
  EXPECT_EQ(on(EncoderLibrary::x264, 8).sync_lookahead, 4);
  EXPECT_EQ(on(EncoderLibrary::x265, 8).frame_threads, 3);
  EXPECT_EQ(on(EncoderLibrary::svt_av1, 6).threads, 6);
  EXPECT_EQ(on(EncoderLibrary::vpx_vp9, 40).threads, 16);
  EXPECT_EQ(codecs::choose(EncoderLibrary::svt_av1, {.threads = 8}, {1920, 1080}, {2, 4}).error().field,
            "threads");
}

}  // namespace
}  // namespace tidepool::test
