// Runs on the emulated render node. These tests cover memory and negotiation, not pixels or speed.
#include <algorithm>

#include <gst/video/video.h>

#include "gst-plugin/codecs/vpl/session.h"
#include "gst-plugin/support/introspect.h"
#include "tests/gst-plugin/va_clips.h"
#include "tests/support/vpl_runtime.h"

namespace tidepool::test {
namespace {

using Vpl = Va;

std::uint32_t property(const Launch& launch, const char* name) {
  return gst::count_property(launch.element("enc").get(), name);
}

std::vector<gst::Owned<GstSample>> pull_all(const Launch& launch) {
  std::vector<gst::Owned<GstSample>> samples;
  for (GstSample* sample = nullptr;
       g_signal_emit_by_name(launch.element("out").get(), "try-pull-sample", 0UL, &sample),
                  sample != nullptr;) {
    samples.push_back(gst::adopt(sample));
  }
  return samples;
}

struct Case {
  const char* encoder;
  /// The minimum number of frames that the encoder must hold at its peak.
  std::uint64_t holds;
};

class VplEncoder : public Va, public testing::WithParamInterface<Case> {};

TEST_P(VplEncoder, TakesTheDecodersSurfacesWithinTheFloor) {
  if (!has_enc_tools() &&
      testing::Value(GetParam().encoder,
                     testing::ContainsRegex("(h265|low-power).*lookahead|lookahead.*low-power"))) {
    GTEST_SKIP() << no_enc_tools;
  }
  Launch launch{decoded("264") + " ! adaptivepool name=pool ! " + GetParam().encoder +
                " name=enc ! fakesink name=out"};
  expect_all_pooled(launch, 40);
  EXPECT_EQ(property(launch, "gpu-copies") + property(launch, "cpu-copies"), 0);
  EXPECT_EQ(launch.stat("learned-frames"), 0) << launch.needs();
  EXPECT_GE(launch.stat("peak-frames"), GetParam().holds);
}

INSTANTIATE_TEST_SUITE_P(
    Settings, VplEncoder,
    testing::Values(Case{"vplh264enc async-depth=1 b-frames=0", 1},
                    Case{"vplh264enc rate-control=cbr b-frames=3 ref-frames=4", 4},
                    Case{"vplh264enc rc-lookahead=30", 30},
                    Case{"vplh264enc rate-control=icq rc-lookahead=10 async-depth=1", 10},
                    Case{"vplh264enc low-power=true rate-control=cqp", 1},
                    Case{"vplh264enc low-power=true rc-lookahead=20", 20},
                    Case{"vplh265enc rc-lookahead=20 b-frames=3", 23}, Case{"vplh265enc async-depth=1", 1},
                    Case{"vplh265enc async-depth=20 b-frames=7 bitrate=100000 max-bitrate=150000", 8}),
    [](const auto& settings) { return std::to_string(settings.index); });

TEST_F(Vpl, GivesEveryFrameItsTimesAndKeepsTheKeyframeInterval) {
  for (const std::string codec : {"264", "265"}) {
    Launch launch{decoded("264") + " ! vplh" + codec +
                  "enc b-frames=3 key-int-max=16 ! appsink name=out sync=false wait-on-eos=false"};
    ASSERT_TRUE(launch.finish()) << launch.error.message;
    std::vector<GstClockTime> shown;
    std::vector<GstClockTime> decoding;
    int keyframes = 0;
    for (const auto& sample : pull_all(launch)) {
      const GstBuffer* frame = gst_sample_get_buffer(sample.get());
      EXPECT_LE(frame->dts, frame->pts);
      shown.push_back(frame->pts);
      decoding.push_back(frame->dts);
      keyframes += GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DELTA_UNIT) ? 0 : 1;
    }
    EXPECT_EQ(shown.size(), 40);
    EXPECT_EQ(keyframes, 3);
    EXPECT_FALSE(std::ranges::is_sorted(shown));
    EXPECT_EQ(std::ranges::adjacent_find(decoding, std::greater_equal{}), decoding.end());
  }
}

TEST_F(Vpl, ADeepHevcQueueCostsOnlyItsInputSurfaces) {
  const auto bytes_once_started = [](const std::string& depth) {
    const std::uint64_t before = gpu_bytes();
    Launch launch{decoded("264") + " ! adaptivepool name=pool ! vplh265enc b-frames=0 async-depth=" + depth +
                  " ! fakesink name=out"};
    launch.set_state(GST_STATE_PAUSED);
    EXPECT_EQ(gst_element_get_state(launch.pipeline(), nullptr, nullptr, 60 * GST_SECOND),
              GST_STATE_CHANGE_SUCCESS);
    return gpu_bytes() - before - launch.stat("allocated-bytes");
  };
  // If the runtime were given the whole depth, it would allocate 4.5 MiB for each step.
  EXPECT_LT(bytes_once_started("30"), bytes_once_started("2") + mib(40).count());
}

TEST_F(Vpl, UploadsSystemMemoryByGpuCopyAndKeepsNoFrame) {
  Launch launch{
      "videotestsrc num-buffers=40 ! video/x-raw,format=NV12,width=650,height=360 ! adaptivepool name=pool ! "
      "vplh264enc name=enc rc-lookahead=20 ! fakesink name=out"};
  expect_all_pooled(launch, 40);
  EXPECT_EQ(property(launch, "gpu-copies"), 40);
  EXPECT_EQ(launch.stat("peak-frames"), 1);
}

TEST_F(Vpl, CopiesUnpaddedFramesWithTheCpu) {
  Launch launch{
      "videotestsrc num-buffers=10 ! video/x-raw,format=P010_10LE,width=650,height=360 ! identity "
      "drop-allocation=true ! vplh265enc name=enc ! fakesink name=out"};
  ASSERT_TRUE(launch.finish()) << launch.error.message;
  EXPECT_EQ(launch.frames_out(), 10);
  EXPECT_EQ(property(launch, "cpu-copies"), 10);
}

TEST_F(Vpl, RefusesWhatTheRuntimeWouldChangeOrIgnore) {
  for (const auto& [encoder, setting] :
       {std::pair{"vplh264enc rc-lookahead=2", "lookahead"},
        std::pair{"vplh265enc rc-lookahead=20 rate-control=icq", "lookahead"},
        std::pair{"vplh264enc low-power=true b-frames=2", "b_frames"}}) {
    Launch launch{decoded("264") + " ! " + encoder + " ! fakesink name=out"};
    EXPECT_FALSE(launch.finish()) << encoder;
    EXPECT_EQ(launch.error.code, "unsupported_setting") << encoder;
    EXPECT_EQ(launch.error.field, setting) << encoder;
  }
}

TEST_F(Vpl, NamesAMissingDevice) {
  Launch launch{"videotestsrc ! vplh264enc device-path=/dev/dri/renderD199 ! fakesink"};
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "engine_unavailable");
  EXPECT_THAT(launch.error.message, testing::HasSubstr("renderD199"));
}

TEST_F(Vpl, SeeksAndReleasesEverySurface) {
  Launch launch{decoded("264") +
                " ! adaptivepool name=pool ! vplh264enc rc-lookahead=10 ! fakesink name=out"};
  launch.set_state(GST_STATE_PAUSED);
  for (int i = 0; i < 3; ++i) {
    ASSERT_EQ(gst_element_get_state(launch.pipeline(), nullptr, nullptr, 60 * GST_SECOND),
              GST_STATE_CHANGE_SUCCESS);
    launch.seek_to_start();
  }
  ASSERT_TRUE(launch.finish()) << launch.error.message;
  EXPECT_GE(launch.frames_out(), 43);
  launch.set_state(GST_STATE_NULL);
  EXPECT_EQ(launch.stat("allocated-frames"), 0);
}

TEST(VplStatus, EachKindOfFailureHasItsCode) {
  const auto code = [](mfxStatus status) { return gst::vpl::failure("call", status).value().code; };
  EXPECT_EQ(code(MFX_ERR_MEMORY_ALLOC), "out_of_memory");
  EXPECT_EQ(code(MFX_WRN_DEVICE_BUSY), "gpu_busy");
  EXPECT_EQ(code(MFX_ERR_GPU_HANG), "gpu_hang");
  EXPECT_EQ(code(MFX_WRN_IN_EXECUTION), "gpu_hang");
  EXPECT_EQ(code(MFX_ERR_DEVICE_LOST), "gpu_failed");
}

}  // namespace
}  // namespace tidepool::test
