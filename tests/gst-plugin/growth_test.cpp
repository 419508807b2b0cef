// When a pool grows, and when it gives memory back.

#include <filesystem>

#include <gst/video/video.h>
#include <tidepool/gst/context.h>

#include "tests/gst-plugin/launch.h"
#include "tests/support/environment.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

/// An endless pipeline that has filled a floor of 2 and a headroom of 10 frames.
class FullPool : public Launch {
 public:
  explicit FullPool(const std::string& properties = "")
      : Launch{small_frames(-1) + " ! identity name=gate ! adaptivepool name=pool headroom-frames=10 " +
               properties + " ! queue ! fakesink name=out sync=true"} {
    set_state(GST_STATE_PLAYING);
    EXPECT_TRUE(reaches(12));
  }

  bool reaches(std::uint64_t frames) {
    return wait_until([&] { return stat("allocated-frames") == frames; });
  }
  void set_budget(const std::string& size) {
    g_object_set(element("pool").get(), "budget", size.c_str(), nullptr);
  }
  bool keeps_playing() {
    return wait_until([&, before = frames_out()] { return frames_out() > before + 3; });
  }
};

std::string bytes_of(std::uint64_t frames) { return std::to_string(frames * small_frame_bytes); }

void resize(Launch& launch, int side) {
  const std::string caps =
      "video/x-raw,format=I420,width=" + std::to_string(side) + ",height=" + std::to_string(side);
  gst_util_set_object_arg(G_OBJECT(launch.element("size").get()), "caps", caps.c_str());
}

/// A pipeline with a floor of 10 frames, whose sink really keeps only one.
std::string resizable(const std::string& properties) {
  return "videotestsrc ! capsfilter name=size caps=video/x-raw,format=I420,width=128,height=128 ! "
         "adaptivepool name=pool "
         "downstream-frames=9 " +
         properties + " ! fakesink name=out sync=true";
}

void play_two_frames(Launch& launch) {
  launch.set_state(GST_STATE_PLAYING);
  ASSERT_TRUE(launch.wait_until([&] { return launch.frames_out() > 1; }));
}

TEST(Growth, AStarvedStageGetsHeadroom) {
  Launch launch{small_frames(40) +
                " ! identity sleep-time=4000 ! adaptivepool name=pool ! queue ! identity sleep-time=4000 ! "
                "fakesink name=out"};
  expect_all_pooled(launch, 40);
  EXPECT_GT(launch.stat("peak-frames"), launch.stat("floor-frames"));
}

TEST(Growth, ASlowConsumerDoesNotGrowThePool) {
  Launch launch{small_frames(4) +
                " ! adaptivepool name=pool ! queue ! identity sleep-time=600000 ! fakesink name=out"};
  expect_all_pooled(launch, 4);
  EXPECT_LE(launch.stat("peak-frames"), launch.stat("floor-frames") + 1);
}

TEST(Growth, ASteadyStreamAllocatesEachFrameOnce) {
  Launch launch{small_frames(3000) + " ! adaptivepool name=pool ! queue ! fakesink name=out"};
  expect_all_pooled(launch, 3000);
  EXPECT_EQ(launch.stat("allocations"), launch.stat("peak-frames"));
}

TEST(Growth, ALiveSourceGetsFramesForTheLatency) {
  Launch launch{
      "videotestsrc is-live=true ! video/x-raw,format=I420,width=128,height=128,framerate=30/1 ! "
      "adaptivepool name=pool ! queue max-size-time=0 ! fakesink name=out sync=true ts-offset=1000000000"};
  launch.set_state(GST_STATE_PLAYING);
  EXPECT_TRUE(launch.wait_until([&] { return launch.stat("allocated-frames") >= 25; }));
}

TEST(Growth, EachProducerBehindAFunnelKeepsItsOwnFrames) {
  Launch launch{small_frames(100) + " ! funnel name=both ! adaptivepool name=pool ! fakesink name=out " +
                small_frames(100) + " ! both."};
  expect_all_pooled(launch, 200);
  EXPECT_LE(launch.stat("allocations"), 12);
}

TEST(Growth, SlowApplicationsOnOneBudgetAreNotADeadlock) {
  const std::string line = small_frames(12) + " ! adaptivepool name=pool budget-name=" + unique_name("slow") +
                           " budget=" + bytes_of(8) + " ! appsink name=out sync=false";
  std::array<Launch, 2> both{Launch{line}, Launch{line}};
  for (Launch& launch : both) {
    launch.set_state(GST_STATE_PAUSED);
    ASSERT_TRUE(launch.wait_until([&] { return launch.frames_out() > 0; }));
  }
  for (Launch& launch : both) {
    launch.set_state(GST_STATE_PLAYING);
  }
  // The applications take no frame until both pools have been refused more for long enough to warn.
  for (Launch& launch : both) {
    ASSERT_TRUE(launch.wait_until([&] { return launch.warned("waiting_for_frames"); }))
        << launch.error.message;
  }
  for (int frame = 0; frame < 12; ++frame) {
    for (Launch& launch : both) {
      GstSample* sample = nullptr;
      g_signal_emit_by_name(launch.element("out").get(), "pull-sample", &sample);
      ASSERT_TRUE(gst::adopt(sample)) << frame;
    }
  }
}

TEST(Shrinking, AnIdlePoolFreesAllThatIsNotHeldAndRefillsLater) {
  FullPool launch;
  const auto gate = gst::adopt(gst_element_get_static_pad(launch.element("gate").get(), "src"));
  const gulong block = gst_pad_add_probe(
      gate.get(), GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM,
      [](GstPad*, GstPadProbeInfo*, gpointer) { return GST_PAD_PROBE_OK; }, nullptr, nullptr);
  EXPECT_TRUE(launch.reaches(2)) << "one at the gate, and the sink's last";
  gst_pad_remove_probe(gate.get(), block);
  EXPECT_TRUE(launch.keeps_playing());
}

TEST(Shrinking, TheBudgetCanBeLoweredAndRaisedWhilePlaying) {
  FullPool launch;
  launch.set_budget(bytes_of(5));
  EXPECT_TRUE(launch.wait_until([&] { return launch.stat("allocated-frames") <= 5; }));
  EXPECT_EQ(launch.stat("budget-bytes"), 5 * small_frame_bytes);
  EXPECT_TRUE(launch.keeps_playing());
  launch.set_budget("auto");
  EXPECT_TRUE(launch.reaches(12));
}

TEST(Shrinking, ABudgetBelowTheFloorKeepsTheFloorAndWarns) {
  FullPool launch{"budget-name=" + unique_name("lowered")};
  launch.set_budget("1");
  EXPECT_TRUE(launch.wait_until([&] { return launch.warned("budget_below_floor"); }));
  EXPECT_TRUE(launch.reaches(2));
  EXPECT_TRUE(launch.keeps_playing());
}

TEST(Shrinking, AnInvalidSizeIsIgnoredWhilePlaying) {
  FullPool launch{"budget=" + bytes_of(20)};
  launch.set_budget("less");
  EXPECT_TRUE(launch.wait_until([&] { return launch.warned("invalid_budget"); }));
  EXPECT_EQ(launch.stat("budget-bytes"), 20 * small_frame_bytes);
  EXPECT_TRUE(launch.keeps_playing());
}

TEST(Shrinking, HeadroomIsReleasedWhileMemoryPressureLasts) {
  const ScratchFolder folder;
  const Variable watch{"MEMORY_PRESSURE_WATCH", folder.write("psi", "some avg10=0.00")};
  FullPool launch;
  folder.write("psi", "some avg10=40.00");
  EXPECT_TRUE(launch.reaches(2));
  EXPECT_TRUE(launch.keeps_playing());
  folder.write("psi", "some avg10=0.00");
  EXPECT_TRUE(launch.reaches(12));
}

TEST(Resolution, DecreaseReleasesTheOldFloorAndFrames) {
  const Budget budget{Limits{mib(8), {}}};
  Launch launch{resizable("")};
  gst::set_budget(launch.pipeline(), budget);
  play_two_frames(launch);
  resize(launch, 64);
  EXPECT_TRUE(launch.wait_until([&] { return budget.snapshot().reserved[Domain::host()] == kib(8) * 10; }));
  EXPECT_EQ(launch.stat("allocated-bytes") % kib(8).count(), 0);
}

TEST(Resolution, IncreaseBeyondTheBudgetReportsTheShortfall) {
  Launch launch{resizable("budget=" + bytes_of(39))};
  play_two_frames(launch);
  resize(launch, 256);
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "budget_too_small");
  ASSERT_TRUE(launch.error.shortfall);
  EXPECT_EQ(launch.error.shortfall->needed, Bytes{40 * small_frame_bytes});
  EXPECT_THAT(launch.error.message, HasSubstr(bytes_of(40)));
}

TEST(Resolution, TwoSimultaneousIncreasesTakeTurns) {
  const std::string shared = "budget-name=" + unique_name("up") + " budget=" + bytes_of(45);
  std::array<Launch, 2> both{Launch{resizable(shared)}, Launch{resizable(shared)}};
  for (Launch& launch : both) {
    play_two_frames(launch);
  }
  for (Launch& launch : both) {
    resize(launch, 256);
  }
  const auto is_large = [](Launch& launch) { return launch.stat("frame-bytes") == 4 * small_frame_bytes; };
  ASSERT_TRUE(eventually([&] { return is_large(both[0]) || is_large(both[1]); }));
  Launch& second = both[is_large(both[0]) ? 1 : 0];
  ASSERT_TRUE(second.wait_until([&] { return second.warned("waiting_for_memory"); }));
  both[&second == both.data() ? 1 : 0].set_state(GST_STATE_NULL);
  EXPECT_TRUE(second.wait_until([&] { return is_large(second); }));
}

TEST(Resolution, DeadlockBetweenTwoIncreasesFailsOnlyOne) {
  // The test keeps one small frame of each pipeline, and one large floor needs the whole budget.
  const std::string shared =
      "wait-timeout=100000 budget-name=" + unique_name("stuck") + " budget=" + bytes_of(40);
  std::array<Launch, 2> both{Launch{resizable(shared)}, Launch{resizable(shared)}};
  std::array<gst::Owned<GstSample>, 2> kept;
  for (std::size_t i = 0; i < both.size(); ++i) {
    play_two_frames(both[i]);
    GstSample* last = nullptr;
    g_object_get(both[i].element("out").get(), "last-sample", &last, nullptr);
    kept[i] = gst::adopt(last);
  }
  for (Launch& launch : both) {
    resize(launch, 256);
    ASSERT_TRUE(launch.wait_until([&] { return launch.warned("waiting_for_memory"); }));
  }
  EXPECT_FALSE(both[1].finish());
  EXPECT_EQ(both[1].error.code, "budget_deadlock");
  EXPECT_TRUE(both[1].error.shortfall);
  const std::uint64_t before = both[0].frames_out();
  both[1].set_state(GST_STATE_NULL);
  kept[1].reset();
  EXPECT_TRUE(both[0].wait_until([&] { return both[0].frames_out() > before + 3; }));
  EXPECT_EQ(both[0].stat("frame-bytes"), 4 * small_frame_bytes);
}

TEST(Reuse, AReusedFrameHasNoFlagsMetasOrSizeFromItsLastUse) {
  Launch launch{small_frames(20) + " ! adaptivepool name=pool ! fakesink name=out"};
  gst_pad_add_probe(
      gst::adopt(gst_element_get_static_pad(launch.element("pool").get(), "sink")).get(),
      GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad*, GstPadProbeInfo* info, gpointer) {
        GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(info);
        EXPECT_EQ(gst_buffer_get_size(frame), small_frame_bytes);
        EXPECT_FALSE(GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_CORRUPTED));
        EXPECT_EQ(gst_buffer_get_video_crop_meta(frame), nullptr);
        GST_BUFFER_FLAG_SET(frame, GST_BUFFER_FLAG_CORRUPTED);
        gst_buffer_add_video_crop_meta(frame);
        gst_buffer_resize(frame, 10, 100);
        return GST_PAD_PROBE_OK;
      },
      nullptr, nullptr);
  expect_all_pooled(launch, 20);
  EXPECT_EQ(launch.stat("allocations"), 2);
}

TEST(Loading, TheElementStartsNoThreadAndLeavesTheDefaultAllocatorAlone) {
  const auto timers = [] {
    return std::ranges::count_if(
        std::filesystem::directory_iterator{"/proc/self/task"},
        [](const auto& task) { return contents_of(task.path() / "comm") == "tidepool-timer\n"; });
  };
  const ScratchFolder folder;
  const Variable place{"TIDEPOOL_BUDGET_DIR", folder.path()};
  Launch launch{resizable("budget-name=quiet")};
  launch.set_state(GST_STATE_READY);
  EXPECT_TRUE(eventually([&] { return timers() == 0; }));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));

  play_two_frames(launch);
  EXPECT_TRUE(eventually([&] { return timers() == 1; }));
  EXPECT_STREQ(gst::adopt(gst_allocator_find(nullptr))->mem_type, GST_ALLOCATOR_SYSMEM);
}

}  // namespace
}  // namespace tidepool::test
