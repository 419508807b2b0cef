// The nvidia engine's plans.

#include <cstdlib>
#include <iostream>

#include <gmock/gmock.h>

#include "pool/backends/nvdec/probe_cache.h"
#include "service/pipeline/backends/nvidia/nvidia.h"
#include "tests/support/environment.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

using namespace pipeline;

VideoTrack track(const char* codec, std::uint32_t width, std::uint32_t height, std::uint32_t bit_depth,
                 std::uint32_t pictures) {
  return {
      .codec = codec, .width = width, .height = height, .bit_depth = bit_depth, .decoder_frames = pictures};
}

Rendition rendition(std::uint32_t width, std::uint32_t height) {
  return {.settings = {.codec = Codec::h264}, .picture = {width, height, 8, default_frame_rate}};
}

/// Plans for a GPU that can decode the stream, and whose CUDA context has the given costs.
Result<VideoChain> chain(const VideoTrack& source, const Rendition& wanted, Bytes new_context = {},
                         Bytes context = {}) {
  return nvidia::chain_on(
      {source, {&wanted, 1}},
      {{.name = "Card", .uuid = "GPU-1"},
       {new_context, context, true, {{source.codec, source.bit_depth, {144, 144}, {8192, 8192}, 262144}}}});
}

double device_mib(const Result<VideoChain>& made) {
  const VideoChain chosen = must(made);
  return static_cast<double>(
             must(plan_of(chosen.pools, chosen.overheads)).total()[Domain::gpu("GPU-1", false)].count()) /
         (1 << 20);
}

TEST(NvidiaPlan, CoversWhatAnH200sDecodersTook) {
  struct Case {
    VideoTrack source;
    Rendition wanted;
    double measured_mib;
  };
  for (const auto& [source, wanted, measured] : {
           Case{track("hevc", 4096, 2160, 10, 5), rendition(2048, 1080), 295.3},
           Case{track("hevc", 4096, 2160, 10, 5), rendition(4096, 2160), 287.3},
           Case{track("hevc", 1920, 1080, 10, 5), rendition(1920, 1080), 77.3},
           Case{track("hevc", 7680, 4320, 8, 2), rendition(3840, 2160), 413.3},
           Case{track("h264", 1920, 1080, 8, 4), rendition(1920, 1080), 33.4},
           Case{track("h264", 3026, 1386, 8, 6), rendition(3026, 1386), 77.5},
           Case{track("vp9", 1280, 720, 8, 8), rendition(1280, 720), 71.4},
       }) {
    EXPECT_THAT(device_mib(chain(source, wanted)),
                testing::AllOf(testing::Ge(measured), testing::Le(measured + 24)))
        << source.codec << ' ' << source.width;
  }
}

TEST(NvidiaPlan, CountsTheLargerOfANewContextAndAContextWithItsDecoder) {
  const VideoTrack small = track("h264", 640, 360, 8, 4);
  const double decoder = device_mib(chain(small, rendition(640, 360)));
  EXPECT_DOUBLE_EQ(device_mib(chain(small, rendition(640, 360), mib(500), mib(250))), 500);
  EXPECT_DOUBLE_EQ(device_mib(chain(small, rendition(640, 360), mib(100), mib(90))), 90 + decoder);
}

TEST(NvidiaPlan, HalvesOnlyLargeProgressivePicturesAndOnlyExactly) {
  const auto halves = [](const VideoTrack& source, std::uint32_t width, std::uint32_t height) {
    return !must(chain(source, rendition(width, height))).remark.empty();
  };
  VideoTrack source = track("h264", 3840, 2160, 8, 4);
  EXPECT_TRUE(halves(source, 1920, 1080));
  EXPECT_TRUE(halves(source, 426, 240));
  EXPECT_FALSE(halves(source, 2560, 1440));
  EXPECT_FALSE(halves(source, 1080, 1920));
  source.orientation = Orientation::rotate_90;
  EXPECT_TRUE(halves(source, 1080, 1920));
  source.interlaced = true;
  EXPECT_FALSE(halves(source, 1080, 1920));
  EXPECT_FALSE(halves(track("h264", 1920, 1080, 8, 4), 960, 540));
  EXPECT_FALSE(halves(track("h264", 3026, 1586, 8, 4), 640, 336));
}

TEST(NvidiaPlan, RefusesSizesOutsideTheGpusRange) {
  const Error error = error_of(chain(track("vp9", 161, 121, 8, 8), rendition(160, 120)));
  EXPECT_EQ(error.code, "input_unsupported");
  EXPECT_THAT(error.message, testing::ContainsRegex("Card.*vp9.*144x144"));
}

TEST(NvidiaPlan, WithoutTheVideoLibraryTheEngineIsUnavailable) {
  const char* path = std::getenv("LD_LIBRARY_PATH");
  if (path == nullptr || std::filesystem::exists("/usr/local/nvidia")) {
    GTEST_SKIP() << "this needs the fake driver, and no real one in a place where it cannot be hidden";
  }
  const ScratchFolder folder;
  folder.write("libnvcuvid.so.1", "not a library");
  const Variable hidden{"LD_LIBRARY_PATH", folder.path().string() + ':' + path};
  const Variable shared{"TIDEPOOL_BUDGET_DIR", folder.path().string()};
  const auto report = [&] {
    nvdec::ProbeCache{must(cuda::usable_gpus()).front().uuid}.write({});
    const Rendition wanted = rendition(640, 360);
    const Error error = error_of(nvidia::chain_for({track("h264", 640, 360, 8, 4), {&wanted, 1}}, {}));
    std::cerr << error.code << ": " << error.message << "; " << must(nvidia::devices()).front().problem;
    std::filesystem::remove_all(folder.path());
    std::_Exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(report(), testing::ExitedWithCode(0),
              "engine_unavailable: .*NVIDIA_DRIVER_CAPABILITIES.*; .*libnvcuvid");
}

/// Whether the GPU would be faster for one output of this height at `veryfast`.
bool is_faster(const VideoTrack& source, double frames, std::uint32_t height, std::uint32_t cpus) {
  const std::array renditions{pipeline::Rendition{
      .settings = {.speed = Speed::veryfast}, .picture = {source.width * height / source.height, height}}};
  return nvidia::is_faster({.source = source, .renditions = renditions, .frames = frames, .cpus = cpus},
                           source.height > 1080 && height <= 1080);
}

TEST(NvidiaSpeed, IsFasterOnlyWhenThereIsEnoughToDecode) {
  const VideoTrack uhd = track("hevc", 4096, 2160, 10, 5);
  EXPECT_TRUE(is_faster(uhd, 240, 1080, 16));
  EXPECT_TRUE(is_faster(uhd, 240, 2160, 16));
  EXPECT_FALSE(is_faster(uhd, 60, 1080, 16));
  EXPECT_TRUE(is_faster(uhd, 30, 1080, 2));
  EXPECT_TRUE(is_faster(track("hevc", 1920, 1080, 10, 5), 850, 1080, 16));
  EXPECT_FALSE(is_faster(track("av1", 4096, 2160, 10, 8), 100'000, 1080, 2));
}

TEST(NvidiaSpeed, IsNotFasterWhereManyCpusWouldWaitForOneDecodingEngine) {
  const VideoTrack hd = track("h264", 1920, 1080, 8, 4);
  EXPECT_TRUE(is_faster(hd, 1300, 360, 4));
  EXPECT_FALSE(is_faster(hd, 100'000, 360, 16));
  EXPECT_TRUE(is_faster(hd, 100'000, 1080, 16));
}

}  // namespace
}  // namespace tidepool::test
