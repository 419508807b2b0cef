// Compares leannvdec's frames with leandec's. These tests run both on a GPU and on the fake driver.

#include <gst/video/video.h>

#include "gst-plugin/support/video_handles.h"
#include "pool/backends/cuda/nvml.h"
#include "pool/backends/nvdec/context.h"
#include "tests/gst-plugin/launch.h"
#include "tests/support/cuda/fake_driver.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

struct Frame {
  GstClockTime time;
  std::string format;
  std::string samples;
};

std::string pattern(int width, int height, const std::string& format = "I420") {
  return "videotestsrc num-buffers=20 horizontal-speed=3 ! video/x-raw,framerate=25/1,format=" + format +
         ",width=" + std::to_string(width) + ",height=" + std::to_string(height);
}

constexpr const char* x264 = " ! leanx264enc speed-preset=veryfast threads=1 ! h264parse";
constexpr const char* x265 = " ! leanx265enc speed-preset=ultrafast threads=1 ! h265parse";
constexpr const char* vp9 = " ! leanvp9enc speed-preset=ultrafast threads=1 ! vp9parse";

class LeanNvdec : public testing::Test {
 protected:
  void SetUp() override {
    if (const auto gpus = nvdec::find_gpus({}); !gpus) {
      GTEST_SKIP() << gpus.error().message;
    }
    if (FakeCudaDriver* driver = FakeCudaDriver::find()) {
      driver->configure({});
    }
  }

  static std::string line(const std::string& coded, const std::string& decoder,
                          const std::string& format = "I420") {
    return coded + " ! " + decoder +
           " ! adaptivepool name=pool ! leanconvert ! video/x-raw,format=" + format + " ! fakesink name=out";
  }

  static void collect(const Launch& launch, std::vector<Frame>& frames, const char* sink = "out") {
    const auto pad = gst::adopt(gst_element_get_static_pad(launch.element(sink).get(), "sink"));
    const GstPadProbeCallback keep = [](GstPad* probed, GstPadProbeInfo* info, gpointer kept) {
      GstBuffer* buffer = GST_PAD_PROBE_INFO_BUFFER(info);
      GstVideoInfo format;
      gst_video_info_from_caps(&format, gst::adopt(gst_pad_get_current_caps(probed)).get());
      const gst::MappedBuffer mapped{buffer, GST_MAP_READ};
      static_cast<std::vector<Frame>*>(kept)->push_back(
          {buffer->pts,
           std::to_string(format.width) + "x" + std::to_string(format.height) + " " +
               std::to_string(format.par_n) + ":" + std::to_string(format.par_d) + " " +
               gst::take_string(gst_video_colorimetry_to_string(&format.colorimetry)),
           {mapped.bytes().begin(), mapped.bytes().end()}});
      return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(pad.get(), GST_PAD_PROBE_TYPE_BUFFER, keep, &frames, nullptr);
  }

  static std::vector<Frame> frames_of(const std::string& whole_line) {
    std::vector<Frame> frames;
    Launch launch{whole_line};
    collect(launch, frames);
    EXPECT_TRUE(launch.finish()) << launch.error.message;
    EXPECT_TRUE(launch.warnings.empty());
    return frames;
  }

  static void expect_same(const std::vector<Frame>& ours, const std::vector<Frame>& reference,
                          std::size_t count) {
    ASSERT_EQ(ours.size(), count);
    ASSERT_EQ(reference.size(), count);
    for (std::size_t index = 0; index < count; ++index) {
      ASSERT_EQ(ours[index].time, reference[index].time) << index;
      ASSERT_EQ(ours[index].format, reference[index].format) << index;
      EXPECT_TRUE(ours[index].samples == reference[index].samples) << index;
    }
  }

  static void expect_same_as_software(const std::string& coded, std::size_t count,
                                      const std::string& format = "I420") {
    SCOPED_TRACE(coded);
    std::vector<Frame> ours;
    std::vector<Frame> reference;
    Launch launch{line(coded + " ! tee name=both ! queue", "leannvdec", format) +
                  " async=false both. ! queue ! leandec ! " + "leanconvert ! video/x-raw,format=" + format +
                  " ! fakesink name=software async=false"};
    collect(launch, ours);
    collect(launch, reference, "software");
    ASSERT_TRUE(launch.finish()) << launch.error.message;
    expect_same(ours, reference, count);
  }

  static Error error_of(const std::string& coded, const std::string& decoder = "leannvdec") {
    Launch launch{line(coded, decoder)};
    EXPECT_FALSE(launch.finish());
    return launch.error;
  }
};

TEST_F(LeanNvdec, CropsAndReordersH264AndKeepsColourAndAspectRatio) {
  expect_same_as_software(pattern(200, 148) + ",colorimetry=1:3:5:1,pixel-aspect-ratio=4/3" + x264, 20);
}

TEST_F(LeanNvdec, DecodesHevcOfTenBits) {
  expect_same_as_software(pattern(200, 148, "I420_10LE") + ",colorimetry=bt2100-pq" + x265, 20, "I420_10LE");
}

TEST_F(LeanNvdec, DecodesVp9) { expect_same_as_software(pattern(200, 148) + vp9, 20); }

TEST_F(LeanNvdec, FollowsChangesOfSize) {
  for (const char* encoder : {x264, x265, vp9}) {
    expect_same_as_software(pattern(192, 160) + " ! all. " + pattern(320, 240) + " ! all. " +
                                pattern(160, 144) + " ! all. concat name=all" + encoder,
                            60);
  }
}

TEST_F(LeanNvdec, HalvesToTheMeanOfFourSamples) {
  const auto whole = frames_of(line(pattern(320, 240) + x264, "leandec"));
  const auto half = frames_of(line(pattern(320, 240) + x264, "leannvdec least-width=100 least-height=120"));
  ASSERT_EQ(half.size(), whole.size());
  EXPECT_THAT(half.back().format, testing::StartsWith("160x120 1:1"));
  const auto at = [&](int x, int y) { return static_cast<unsigned char>(whole.back().samples[y * 320 + x]); };
  for (int y = 0; y < 120; ++y) {
    for (int x = 0; x < 160; ++x) {
      ASSERT_EQ(
          static_cast<unsigned char>(half.back().samples[y * 160 + x]),
          (at(2 * x, 2 * y) + at(2 * x + 1, 2 * y) + at(2 * x, 2 * y + 1) + at(2 * x + 1, 2 * y + 1) + 2) /
              4);
    }
  }
}

TEST_F(LeanNvdec, KeepsTheSizeWhereHalfIsTooSmall) {
  const auto frames = frames_of(line(pattern(320, 240) + x264, "leannvdec least-height=122"));
  EXPECT_THAT(frames.at(0).format, testing::StartsWith("320x240"));
}

TEST_F(LeanNvdec, NeedsOnlyOnePinnedFrameOfThePool) {
  Launch launch{line(pattern(320, 240) + x264, "leannvdec")};
  expect_all_pooled(launch, 20);
  EXPECT_EQ(launch.stat("allocations"), 1);
  if (FakeCudaDriver* driver = FakeCudaDriver::find()) {
    EXPECT_EQ(driver->calls()["cuMemHostRegister_v2"], 1);
  }
}

TEST_F(LeanNvdec, AFrameKeepsTheContextThatItIsPinnedIn) {
  GstSample* last = nullptr;
  {
    Launch launch{pattern(320, 240) + x264 + " ! leannvdec ! adaptivepool name=pool ! fakesink name=out"};
    launch.set_state(GST_STATE_PAUSED);
    gst_element_get_state(launch.pipeline(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
    g_object_get(launch.element("out").get(), "last-sample", &last, nullptr);
  }
  auto kept = gst::adopt(last);
  FakeCudaDriver* driver = FakeCudaDriver::find();
  if (driver != nullptr) {
    EXPECT_EQ(driver->live_objects().contexts, 1U);
    EXPECT_EQ(driver->live_objects().registrations, 1U);
  }
  const std::string gpu = nvdec::find_gpus({}).value().front().uuid;
  const Bytes free_before = cuda::free_memory(gpu).value();
  kept.reset();
  EXPECT_GT(cuda::free_memory(gpu).value() - free_before, mib(32));
  if (driver != nullptr) {
    EXPECT_EQ(driver->live_objects(), FakeCudaDriver::LiveObjects{});
  }
}

TEST_F(LeanNvdec, FreesItsSurfacesAtTheEndOfTheStream) {
  FakeCudaDriver* driver = FakeCudaDriver::find();
  if (driver == nullptr) {
    GTEST_SKIP() << "only the fake driver counts its calls";
  }
  Launch launch{line(pattern(320, 240) + x264, "leannvdec name=decoder")};
  launch.set_state(GST_STATE_PLAYING);
  const auto bus = gst::adopt(gst_element_get_bus(launch.pipeline()));
  ASSERT_TRUE(gst::adopt(gst_bus_timed_pop_filtered(bus.get(), 30 * GST_SECOND, GST_MESSAGE_EOS)));
  // The pad's lock is held until the element has finished with the event.
  GstPad* input = GST_VIDEO_DECODER_SINK_PAD(launch.element("decoder").get());
  GST_PAD_STREAM_LOCK(input);
  GST_PAD_STREAM_UNLOCK(input);
  EXPECT_EQ(driver->calls()["cuvidDestroyDecoder"], 1);
}

TEST_F(LeanNvdec, StartsAgainAfterAFlush) {
  const ScratchFolder folder;
  const std::string file = (folder / "a.mkv").string();
  ASSERT_TRUE(
      Launch{pattern(200, 148) + x264 + " ! matroskamux ! filesink name=out location=" + file}.finish());
  const std::string coded = "filesrc location=" + file + " ! matroskademux ! h264parse";
  std::vector<Frame> frames;
  Launch launch{line(coded, "leannvdec")};
  collect(launch, frames);
  launch.set_state(GST_STATE_PAUSED);
  gst_element_get_state(launch.pipeline(), nullptr, nullptr, GST_CLOCK_TIME_NONE);
  launch.seek_to_start();
  ASSERT_TRUE(launch.finish()) << launch.error.message;
  ASSERT_FALSE(frames.empty());
  frames.erase(frames.begin());
  expect_same(frames, frames_of(line(coded, "leandec")), 20);
}

TEST_F(LeanNvdec, RefusesWhatTheGpuCannotDecode) {
  const Error error = error_of(pattern(96, 96) + x265);
  EXPECT_EQ(error.code, "input_unsupported");
  EXPECT_THAT(error.message, HasSubstr("96x96"));
}

TEST_F(LeanNvdec, RefusesAStreamThatIsCroppedAtTheLeftOrTheTop) {
  const auto cropped = [](const std::string& crop) {
    return pattern(200, 148) + " ! x264enc option-string=crop-rect=" + crop + " ! h264parse";
  };
  for (const std::string crop : {"6,0,0,0", "0,4,0,0"}) {
    EXPECT_EQ(error_of(cropped(crop)).code, "input_unsupported") << crop;
  }
  EXPECT_EQ(frames_of(line(cropped("0,0,6,4"), "leannvdec")).size(), 20)
      << "the other two sides are supported";
}

TEST_F(LeanNvdec, RefusesAMissingGpu) {
  EXPECT_EQ(error_of(pattern(200, 148) + x264, "leannvdec device=cuda:99").code, "device_unavailable");
}

TEST_F(LeanNvdec, ContinuesAfterAFrameThatTheParserRejects) {
  FakeCudaDriver* driver = FakeCudaDriver::find();
  if (driver == nullptr) {
    GTEST_SKIP() << "only the fake driver can be made to fail";
  }
  constexpr int unknown_error = 999;
  driver->fail("cuvidParseVideoData", unknown_error, 19);
  Launch launch{line(pattern(200, 148) + vp9, "leannvdec")};
  ASSERT_TRUE(launch.finish()) << launch.error.message;
  EXPECT_TRUE(launch.warned("decode_errors"));
  EXPECT_EQ(launch.frames_out(), 19U);
}

TEST_F(LeanNvdec, ReportsEachDriverFailureAndLeaksNothing) {
  FakeCudaDriver* driver = FakeCudaDriver::find();
  if (driver == nullptr) {
    GTEST_SKIP() << "only the fake driver can be made to fail";
  }
  for (const char* call : {"cuCtxCreate_v2", "cuvidParseVideoData", "cuvidCreateDecoder",
                           "cuvidDecodePicture", "cuvidMapVideoFrame64", "cuMemcpy2DAsync_v2"}) {
    driver->fail(call, 2);
    const Error error = error_of(pattern(200, 148) + x264);
    EXPECT_EQ(error.code, "out_of_memory") << call;
    EXPECT_THAT(error.message, HasSubstr(call));
    EXPECT_EQ(driver->live_objects(), FakeCudaDriver::LiveObjects{}) << call;
  }
}

}  // namespace
}  // namespace tidepool::test
