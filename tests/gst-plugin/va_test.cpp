// Runs on the emulated render node. These tests cover memory and negotiation, not pixels or speed.
#include <cstdlib>
#include <string_view>

#include <fcntl.h>

#include "pool/backends/drm/usage.h"
#include "pool/unique_fd.h"
#include "tests/gst-plugin/va_clips.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

class VaEncoder : public Va, public testing::WithParamInterface<const char*> {};

TEST_P(VaEncoder, NeedIsCoveredByTheFloor) {
  if (std::string_view{GetParam()}.starts_with("msdk") &&
      !gst::adopt(gst_element_factory_find("msdkh264enc"))) {
    GTEST_SKIP() << "this GStreamer has no msdk plugin";
  }
  Launch launch{decoded("264") + " ! adaptivepool name=pool ! " + GetParam() + " ! fakesink name=out"};
  expect_all_pooled(launch, 40);
  EXPECT_EQ(launch.stat("learned-frames"), 0) << launch.needs();
  // The floor also includes frames that would wait for a slower GPU, and inputs that are returned early.
  EXPECT_LE(launch.stat("floor-frames"), launch.stat("peak-frames") + 9) << launch.needs();
  EXPECT_EQ(launch.stat("allocations"), launch.stat("peak-frames"));
}

INSTANTIATE_TEST_SUITE_P(Intel, VaEncoder,
                         testing::Values("vah264enc", "vah264enc ref-frames=4 b-frames=3", "vah265enc",
                                         "vah264lpenc", "qsvh265enc", "qsvh265enc low-latency=true",
                                         "qsvh264enc b-frames=3",
                                         "qsvh264enc rate-control=la-vbr rc-lookahead=20",
                                         "msdkh264enc async-depth=8",
                                         "msdkh264enc rate-control=la_vbr rc-lookahead=20"));

// The source is a scaler because, unlike a decoder, it has no spare frames that could hide a floor that is
// too low.
TEST_F(Va, NeedIsCoveredWhenBFramesFinishOutOfOrder) {
  for (const std::string codec : {"264", "265"}) {
    Launch launch{
        "videotestsrc pattern=black num-buffers=200 ! video/x-raw,format=NV12,width=320,height=240 ! "
        "vapostproc ! video/x-raw(memory:VAMemory),width=352 ! adaptivepool name=pool ! qsvh" +
        codec + "enc b-frames=5 ! fakesink name=out"};
    expect_all_pooled(launch, 200);
    EXPECT_EQ(launch.stat("learned-frames"), 0) << launch.needs();
  }
}

TEST_F(Va, AllocatesOnDemandWhereGStreamerPreallocates) {
  const auto bytes_at_first_frame = [](const std::string& pool) {
    const std::uint64_t before = gpu_bytes();
    Launch launch{decoded("265") + pool + " ! vah265enc ! fakesink name=out"};
    launch.set_state(GST_STATE_PAUSED);
    EXPECT_TRUE(launch.wait_until([&] { return launch.frames_out() > 0; }));
    const std::uint64_t taken = gpu_bytes() - before;
    EXPECT_TRUE(launch.finish());
    EXPECT_EQ(launch.frames_out(), 40);
    return taken;
  };
  const std::uint64_t pooled = bytes_at_first_frame(" ! adaptivepool");
  EXPECT_LT(pooled + std::uint64_t{10} * 1280 * 720 * 3 / 2, bytes_at_first_frame(""));
}

TEST_F(Va, ChargesWhatTheDriverAllocates) {
  Launch launch{
      "videotestsrc num-buffers=30 ! video/x-raw,format=NV12,width=640,height=360 ! vapostproc ! "
      "video/x-raw(memory:VAMemory),format=P010_10LE,width=1920,height=1080 ! adaptivepool name=pool ! "
      "appsink name=out sync=false"};
  launch.set_state(GST_STATE_PAUSED);
  ASSERT_EQ(gst_element_get_state(launch.pipeline(), nullptr, nullptr, 60 * GST_SECOND),
            GST_STATE_CHANGE_SUCCESS);
  const std::uint64_t with_one = gpu_bytes();
  launch.set_state(GST_STATE_PLAYING);
  ASSERT_TRUE(launch.wait_until([&] { return launch.frames_out() == 30; }));
  const std::uint64_t charged = 29 * launch.stat("frame-bytes");
  EXPECT_THAT(gpu_bytes() - with_one,
              testing::AllOf(testing::Ge(charged), testing::Lt(charged + charged / 29)));
}

// Each pipeline opens the node for itself, and the driver duplicates each descriptor.
TEST_F(Va, ObservedUsageCountsEachDrmClientOnce) {
  const std::string node = "/dev/dri/renderD128";
  const std::string line =
      "videotestsrc num-buffers=5 ! video/x-raw,format=NV12,width=640,height=360 ! vapostproc ! "
      "video/x-raw(memory:VAMemory),width=1280,height=720 ! fakesink name=out";
  Launch first{line};
  Launch second{line};
  ASSERT_TRUE(first.finish() && second.finish());
  const UniqueFd opened{::open(node.c_str(), O_RDWR | O_CLOEXEC)};
  ASSERT_GT(gpu_bytes(), 2 * 1280 * 720 * 3 / 2);

  const char* setting = std::getenv("RENDER_NODE_FDINFO");
  const std::optional<Bytes> observed = drm::observed_usage(node);
  if (setting != nullptr && std::string_view{setting} == "0") {
    EXPECT_EQ(observed, std::nullopt);
    return;
  }
  // The kernel also counts a few pages of process memory that newer drivers wrap as GPU buffers.
  EXPECT_THAT(observed, testing::Optional(testing::AllOf(testing::Ge(Bytes{gpu_bytes()}),
                                                         testing::Le(Bytes{gpu_bytes()} + kib(128)))));
}

TEST_F(Va, AnIdlePoolsSurfacesAreFreedByTheDriverAtOnce) {
  Launch launch{
      "videotestsrc ! video/x-raw,format=NV12,width=640,height=360 ! identity name=gate ! vapostproc ! "
      "video/x-raw(memory:VAMemory),width=1920,height=1080 ! adaptivepool name=pool headroom-frames=10 ! "
      "queue max-size-bytes=0 ! fakesink name=out sync=true"};
  launch.set_state(GST_STATE_PLAYING);
  ASSERT_TRUE(launch.wait_until([&] { return launch.stat("allocated-frames") == 12; }));
  const std::uint64_t full = gpu_bytes();
  gst_pad_add_probe(
      gst::adopt(gst_element_get_static_pad(launch.element("gate").get(), "src")).get(),
      GST_PAD_PROBE_TYPE_BLOCK_DOWNSTREAM,
      [](GstPad*, GstPadProbeInfo*, gpointer) { return GST_PAD_PROBE_OK; }, nullptr, nullptr);
  ASSERT_TRUE(launch.wait_until([&] { return launch.stat("allocated-frames") == 1; }));
  EXPECT_LE(gpu_bytes(), full - 10 * launch.stat("frame-bytes"));
}

TEST_F(Va, PoolsBothSidesOfAScaler) {
  Launch launch{decoded("265") +
                " ! adaptivepool name=first ! vapostproc ! video/x-raw(memory:VAMemory),width=640,height=360 "
                "! adaptivepool name=pool ! queue ! vah264enc ! fakesink name=out"};
  expect_all_pooled(launch, 40);
  EXPECT_EQ(launch.stat("pooled-frames", "first"), 40);
  EXPECT_LT(launch.stat("frame-bytes"), launch.stat("frame-bytes", "first"));
}

// From GStreamer 1.24, a DMABuf's caps do not give its pixel format.
TEST_F(Va, ChargesForADmaBufAsForTheSurfaceBehindIt) {
  const auto frame_bytes = [](const std::string& memory) {
    Launch launch{decoded("264") + " ! video/x-raw(memory:" + memory +
                  ") ! adaptivepool name=pool ! fakevideosink name=out sync=false"};
    expect_all_pooled(launch, 40);
    return launch.stat("frame-bytes");
  };
  const std::uint64_t surface = frame_bytes("VAMemory");
  EXPECT_GE(surface, 1280 * 720 * 3 / 2);
  EXPECT_EQ(frame_bytes("DMABuf"), surface);
}

TEST_F(Va, LetsASoftwareProducerWriteIntoSurfaces) {
  Launch launch{
      "videotestsrc num-buffers=30 ! video/x-raw,format=NV12,width=640,height=360 ! adaptivepool name=pool ! "
      "vah264enc ! fakesink name=out"};
  expect_all_pooled(launch, 30);
}

TEST_F(Va, FeedsASoftwareEncoder) {
  Launch launch{decoded("264") +
                " ! adaptivepool name=pool ! x264enc speed-preset=veryfast ! fakesink name=out"};
  expect_all_pooled(launch, 40);
}

TEST_F(Va, RefusesABudgetBelowTheFloor) {
  Launch launch{decoded("265") +
                " ! adaptivepool name=pool budget=8MiB ! qsvh264enc name=q rate-control=la-vbr "
                "rc-lookahead=40 ! fakesink name=out"};
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "budget_too_small");
  EXPECT_THAT(launch.error.message, HasSubstr("q lookahead 40"));
  EXPECT_EQ(launch.frames_out(), 0);
}

TEST_F(Va, SeeksAndStopsWhileBlocked) {
  Launch launch{decoded("264") + " ! adaptivepool name=pool ! queue max-size-bytes=0 ! fakesink name=out"};
  launch.set_state(GST_STATE_PAUSED);
  for (std::uint64_t waits = 0; waits < 4; ++waits) {
    ASSERT_TRUE(launch.wait_until([&] { return launch.stat("waits") > waits; })) << launch.error.message;
    ASSERT_EQ(gst_element_get_state(launch.pipeline(), nullptr, nullptr, 60 * GST_SECOND),
              GST_STATE_CHANGE_SUCCESS);
    launch.seek_to_start();
  }
  launch.set_state(GST_STATE_NULL);
  EXPECT_EQ(launch.stat("allocated-frames"), 0);
}

}  // namespace
}  // namespace tidepool::test
