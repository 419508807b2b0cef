#include <span>

#include <tidepool/gst/context.h>

#include "build_features.h"
#include "tests/gst-plugin/launch.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

gst::Owned<GstSample> pull(const Launch& launch) {
  GstSample* sample = nullptr;
  g_signal_emit_by_name(launch.element("out").get(), "pull-sample", &sample);
  return gst::adopt(sample);
}

/// Pauses, and waits until the producer has run out of frames because the sink returns none.
void pause_until_blocked(Launch& launch) {
  const std::uint64_t before = launch.stat("waits");
  launch.set_state(GST_STATE_PAUSED);
  ASSERT_TRUE(launch.wait_until([&] {
    return gst_element_get_state(launch.pipeline(), nullptr, nullptr, 0) == GST_STATE_CHANGE_SUCCESS &&
           launch.stat("waits") > before;
  })) << launch.error.message;
}

/// `clip.mkv` has 90 frames of H.264 with B-frames.
class Decoding : public testing::Test {
 protected:
  Decoding() {
    EXPECT_TRUE(Launch{small_frames(90) +
                       " ! x264enc ! matroskamux ! filesink location=" + (folder / "clip.mkv").string()}
                    .finish());
  }

  [[nodiscard]] std::string decoded() const {
    return "filesrc location=" + (folder / "clip.mkv").string() + " ! matroskademux ! h264parse ! avdec_h264";
  }

  ScratchFolder folder;
};

TEST_F(Decoding, GivesTheSameBitstreamAsWithoutThePool) {
  const std::string encode = " ! x264enc rc-lookahead=40 ! filesink name=out location=";
  ASSERT_TRUE(Launch{decoded() + encode + (folder / "unpooled").string()}.finish());
  Launch launch{decoded() + " ! adaptivepool name=pool" + encode + (folder / "pooled").string()};
  expect_all_pooled(launch, 90);
  EXPECT_GT(contents_of(folder / "unpooled").size(), 1000);
  EXPECT_EQ(contents_of(folder / "pooled"), contents_of(folder / "unpooled"));
  EXPECT_LE(launch.stat("allocations"), launch.stat("floor-frames"));
}

TEST_F(Decoding, CountsThePicturesThatTheDecoderKeeps) {
  Launch launch{decoded() + " max-threads=4 ! adaptivepool name=pool ! openh264enc ! fakesink name=out"};
  expect_all_pooled(launch, 90);
  EXPECT_GT(launch.stat("peak-frames"), 1);
  EXPECT_EQ(launch.stat("learned-frames"), 0);
}

TEST_F(Decoding, UsesThePoolThroughDecodebinAndAQueue) {
  Launch launch{"filesrc location=" + (folder / "clip.mkv").string() +
                " ! decodebin ! queue ! videoconvert ! adaptivepool name=pool ! x264enc ! fakesink name=out"};
  expect_all_pooled(launch, 90);
  EXPECT_LE(launch.stat("allocations"), launch.stat("floor-frames") + launch.stat("headroom-frames"));
}

TEST_F(Decoding, SurvivesSeeksWhileBlocked) {
  Launch launch{decoded() + " ! adaptivepool name=pool headroom-frames=0 ! queue ! fakesink name=out"};
  pause_until_blocked(launch);
  for (int i = 0; i < 20; ++i) {
    launch.seek_to_start();
    ASSERT_EQ(gst_element_get_state(launch.pipeline(), nullptr, nullptr, 60 * GST_SECOND),
              GST_STATE_CHANGE_SUCCESS);
  }
  const std::uint64_t before = launch.frames_out();
  ASSERT_TRUE(launch.finish()) << launch.error.message;
  EXPECT_EQ(launch.frames_out() - before, 89);
  EXPECT_EQ(launch.stat("bypassed-frames"), 0);
}

TEST_F(Decoding, StopsWhileBlocked) {
  Launch launch{decoded() + " ! adaptivepool name=pool ! queue ! fakesink name=out"};
  pause_until_blocked(launch);
  EXPECT_EQ(gst_element_set_state(launch.pipeline(), GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
  EXPECT_EQ(launch.stat("allocated-frames"), 0);
}

TEST_F(Decoding, PlaysAgainAfterASeekFromTheEnd) {
  Launch launch{decoded() + " ! adaptivepool name=pool ! queue ! fakesink name=out"};
  expect_all_pooled(launch, 90);
  launch.seek_to_start();
  expect_all_pooled(launch, 180);
}

TEST(Lifecycle, RunsAgainAfterAStop) {
  Launch launch{small_frames(60) + " ! adaptivepool name=pool ! x264enc ! fakesink name=out"};
  expect_all_pooled(launch, 60);
  launch.set_state(GST_STATE_READY);
  ASSERT_TRUE(launch.finish());
  EXPECT_EQ(launch.frames_out(), 120);
  EXPECT_EQ(launch.stat("pooled-frames"), 60);
}

TEST(Lifecycle, FollowsAChangeOfSizeWithinTheLargerFloor) {
  const std::uint64_t budget = small_frame_bytes * 4 * 41;
  Launch launch{
      "videotestsrc num-buffers=400 ! capsfilter name=size caps=video/x-raw,format=I420,width=128,height=128 "
      "! adaptivepool name=pool budget=" +
      std::to_string(budget) +
      " ! x264enc threads=1 speed-preset=veryfast option-string=rc-lookahead=40 ! fakesink name=out"};
  launch.set_state(GST_STATE_PAUSED);
  ASSERT_EQ(gst_element_get_state(launch.pipeline(), nullptr, nullptr, 60 * GST_SECOND),
            GST_STATE_CHANGE_SUCCESS);
  gst_util_set_object_arg(G_OBJECT(launch.element("size").get()), "caps",
                          "video/x-raw,format=I420,width=256,height=256");
  expect_all_pooled(launch, 400);
  EXPECT_EQ(launch.stat("frame-bytes"), 4 * small_frame_bytes);
  EXPECT_LE(launch.stat("peak-bytes"), budget);
}

TEST(Lifecycle, RenegotiatesWhileTheEncoderHoldsFramesOfTheOldPool) {
  Launch launch{small_frames(200) + " ! adaptivepool name=pool budget=" +
                std::to_string(41 * small_frame_bytes) + " ! x264enc threads=1 ! fakesink name=out"};
  launch.set_state(GST_STATE_PAUSED);
  ASSERT_EQ(gst_element_get_state(launch.pipeline(), nullptr, nullptr, 60 * GST_SECOND),
            GST_STATE_CHANGE_SUCCESS);
  gst_element_send_event(launch.element("pool").get(), gst_event_new_reconfigure());
  expect_all_pooled(launch, 200);
  EXPECT_GT(launch.stat("allocations"), 41);
  EXPECT_EQ(launch.stat("peak-frames"), 41);
}

TEST(Lifecycle, AFrameOutlivesItsPipelineAndIsChargedUntilItsLastCopyIsFreed) {
  const Budget budget{Limits{mib(8), {}}};
  gst::Owned<GstBuffer> copy;
  {
    Launch launch{
        "videotestsrc pattern=white num-buffers=5 ! video/x-raw,format=GRAY8,width=64,height=64 ! "
        "adaptivepool name=pool ! appsink name=out sync=false"};
    gst::set_budget(launch.pipeline(), budget);
    launch.set_state(GST_STATE_PLAYING);
    copy = gst::adopt(gst_buffer_copy(gst_sample_get_buffer(pull(launch).get())));
  }
  EXPECT_EQ(budget.snapshot().allocated[Domain::host()], kib(4));
  guint8 pixel = 0;
  gst_buffer_extract(copy.get(), 4095, &pixel, 1);
  EXPECT_GT(pixel, 200);
  copy.reset();
  EXPECT_TRUE(budget.snapshot().reserved.empty());
}

TEST(Lifecycle, CanBeTakenOutOfARunningPipeline) {
  Launch launch{small_frames(100) +
                " ! queue name=before ! adaptivepool name=pool ! fakesink name=out async=false"};
  const auto gate = gst::adopt(gst_element_get_static_pad(launch.element("before").get(), "src"));
  const gulong block = gst_pad_add_probe(
      gate.get(), static_cast<GstPadProbeType>(GST_PAD_PROBE_TYPE_BLOCK | GST_PAD_PROBE_TYPE_BUFFER),
      [](GstPad*, GstPadProbeInfo*, gpointer) { return GST_PAD_PROBE_OK; }, nullptr, nullptr);
  launch.set_state(GST_STATE_PLAYING);
  ASSERT_TRUE(launch.wait_until(
      [&] { return launch.stat("waits") > 0 && gst_pad_is_blocking(gate.get()) != FALSE; }));
  const auto pool = launch.element("pool");
  gst_element_set_state(pool.get(), GST_STATE_NULL);
  gst_bin_remove(GST_BIN(launch.pipeline()), pool.get());
  gst_element_link(launch.element("before").get(), launch.element("out").get());
  gst_pad_remove_probe(gate.get(), block);
  ASSERT_TRUE(launch.finish());
  EXPECT_EQ(launch.frames_out(), 100);
}

/// The properties that an element has beyond those of its base class.
std::vector<std::string> properties_of(const std::string& factory) {
  const Launch launch{"( " + factory + " name=it )"};
  const auto element = launch.element("it");
  guint count = 0;
  const std::unique_ptr<GParamSpec*, decltype(&g_free)> specs{
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element.get()), &count), g_free};
  std::vector<std::string> names;
  for (const GParamSpec* spec : std::span{specs.get(), count}) {
    if (spec->owner_type == G_OBJECT_TYPE(element.get())) {
      names.emplace_back(spec->name);
    }
  }
  return names;
}

// Users' pipelines and scripts depend on these names. Names may be added, but never removed.
TEST(PublicNames, OfThePoolAreKept) {
  EXPECT_THAT(properties_of("adaptivepool"),
              testing::IsSupersetOf({"budget", "budget-name", "wait-timeout", "downstream-frames",
                                     "upstream-frames", "headroom-frames", "stats"}));
  const Launch launch{"( adaptivepool name=pool )"};
  for (const char* field : {"frames", "pooled-frames", "bypassed-frames", "floor-frames", "headroom-frames",
                            "learned-frames", "allocated-frames", "peak-frames", "frame-bytes", "floor-bytes",
                            "allocated-bytes", "peak-bytes", "budget-bytes", "allocations", "waits"}) {
    EXPECT_EQ(launch.stat(field), 0) << field;
  }
  for (const char* field : {"domain", "memory", "needs"}) {
    EXPECT_EQ(launch.text(field), "") << field;
  }
}

TEST(PublicNames, OfTheOtherElementsAreKept) {
  using testing::IsSupersetOf;
  for (const char* encoder : {"leanx264enc", "leanx265enc", "leanav1enc", "leanvp9enc"}) {
    EXPECT_THAT(properties_of(encoder),
                IsSupersetOf({"speed-preset", "quality", "bitrate", "rate-control", "max-bitrate",
                              "rc-lookahead", "key-int-max", "scene-cut", "threads"}));
  }
  for (const char* encoder : {"leanx264enc", "leanx265enc"}) {
    EXPECT_THAT(properties_of(encoder), IsSupersetOf({"b-frames", "ref-frames"}));
  }
  for (const char* encoder : {"vplh264enc", "vplh265enc", "vplav1enc", "vplvp9enc"}) {
    EXPECT_THAT(properties_of(encoder),
                IsSupersetOf({"rate-control", "bitrate", "max-bitrate", "quality", "target-usage",
                              "async-depth", "rc-lookahead", "b-frames", "ref-frames", "key-int-max",
                              "low-power", "device-path", "chosen-b-frames", "chosen-ref-frames",
                              "chosen-low-power", "gpu-copies", "cpu-copies"}));
  }
  EXPECT_THAT(properties_of("leandec"), IsSupersetOf({"max-threads"}));
  EXPECT_THAT(properties_of("leannvdec"), IsSupersetOf({"device", "least-width", "least-height"}));
  EXPECT_THAT(properties_of("leanconvert"), IsSupersetOf({"keep-colour"}));
}

TEST(Bypass, IsCountedAndExplained) {
  Launch launch{small_frames(30) +
                " ! tee name=t ! queue ! adaptivepool name=pool ! fakesink name=out t. ! queue ! fakesink"};
  ASSERT_TRUE(launch.finish());
  EXPECT_EQ(launch.frames_out(), 30);
  EXPECT_EQ(launch.stat("bypassed-frames"), 30);
  ASSERT_EQ(launch.warnings.size(), 1);
  EXPECT_EQ(launch.warnings[0].code, "pool_bypassed");
  EXPECT_THAT(launch.warnings[0].message, testing::HasSubstr("tee"));
}

/// Checks that frames in this memory pass through unpooled, and returns the warning's text.
std::string explanation_for(const std::string& memory) {
  Launch launch{"fakesrc num-buffers=5 sizetype=fixed ! video/x-raw(memory:" + memory +
                "),format=NV12,width=16,height=16 ! adaptivepool name=pool ! fakesink name=out"};
  EXPECT_TRUE(launch.finish()) << launch.error.message;
  EXPECT_EQ(launch.frames_out(), 5);
  EXPECT_EQ(launch.stat("bypassed-frames"), 5);
  EXPECT_TRUE(launch.warned("pool_bypassed"));
  return launch.warnings.empty() ? "" : launch.warnings.front().message;
}

TEST(Bypass, NamesMemoryThatIsNeverPooled) {
  EXPECT_THAT(explanation_for("GLMemory"), testing::HasSubstr("memory:GLMemory"));
}

TEST(Bypass, NamesABackEndOnlyIfItWasNotBuilt) {
  EXPECT_NE(testing::Value(explanation_for("VAMemory"), testing::ContainsRegex("\\bva\\b")),
            TIDEPOOL_HAS_VA != 0);
  EXPECT_NE(testing::Value(explanation_for("CUDAMemory"), testing::ContainsRegex("\\bcuda\\b")),
            TIDEPOOL_HAS_CUDA != 0);
}

TEST(Bypass, IsNotReportedForTwoPoolsInARow) {
  Launch launch{
      small_frames(60) +
      " ! adaptivepool name=first ! videoconvert ! adaptivepool name=pool ! x264enc ! fakesink name=out"};
  expect_all_pooled(launch, 60);
  EXPECT_EQ(launch.stat("bypassed-frames", "first"), 0);
  EXPECT_EQ(launch.stat("allocations", "first"), 0);
}

}  // namespace
}  // namespace tidepool::test
