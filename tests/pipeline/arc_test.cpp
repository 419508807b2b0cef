// Runs on the emulated Arc GPU, so it tests memory use and negotiation, but not pixels or speed.
#include <algorithm>
#include <thread>

#include "tests/pipeline/clips.h"
#include "tests/support/gpu_bytes.h"
#include "tests/support/vpl_runtime.h"

namespace tidepool::test {
namespace {

class ArcEngine : public Clips {
 protected:
  ArcEngine() { make("in.mp4", picture("1280x720") + "-preset superfast"); }

  [[nodiscard]] Job on_vpl(const VideoSettings& video) const {
    return {folder / "in.mp4", Engine::vpl, {{folder / "out.mkv", video, true}}};
  }

  /// Runs a job in a budget of just its floor. Returns the ratio of its floor on the GPU to its peak there.
  [[nodiscard]] double floor_over_peak(const VideoSettings& video) const {
    const JobPlan plan = must(plan_job(on_vpl(video)));
    expect_explained(plan);
    const Demand floor = plan.memory.floor();
    const Bytes on_gpu = floor[Domain::gpu(plan.effective.device, false)];
    const std::uint64_t before = gpu_bytes();
    std::uint64_t peak = before;
    {
      const std::jthread sampler{[&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds{200})) {
          peak = std::max(peak, gpu_bytes());
        }
      }};
      const Report report = must(run_job(plan, {.budget = Budget{Limits{floor[Domain::host()], on_gpu}}}));
      EXPECT_THAT(report.warnings, testing::IsEmpty());
    }
    EXPECT_EQ(streams("out.mkv", "codec_name,nb_read_packets"), std::string{name_of(video.codec)} + ",50");
    return static_cast<double>(on_gpu.count()) / static_cast<double>(peak - before);
  }
};

// These plans are estimated, so they include a 10% margin that a measured plan would not have.
TEST_F(ArcEngine, ALookaheadIsPlannedClosely) {
  if (!has_enc_tools()) {
    GTEST_SKIP() << no_enc_tools;
  }
  for (const Codec codec : {Codec::h264, Codec::hevc, Codec::av1}) {
    EXPECT_THAT(floor_over_peak({.codec = codec, .bitrate_kbps = 3000, .lookahead = 30}),
                testing::AllOf(testing::Ge(1.0), testing::Le(1.25)))
        << name_of(codec);
  }
}

TEST_F(ArcEngine, Av1AndVp9StayWithinTheirPlans) {
  for (const VideoSettings& video :
       {VideoSettings{.codec = Codec::av1},
        VideoSettings{.codec = Codec::av1, .bit_depth = 10, .ref_frames = 7},
        VideoSettings{.codec = Codec::vp9},
        VideoSettings{.codec = Codec::vp9, .bit_depth = 10, .bitrate_kbps = 3000}}) {
    EXPECT_GE(floor_over_peak(video), 1.0) << name_of(video.codec);
  }
}

TEST_F(ArcEngine, AHighBitrateStaysWithinItsPlan) {
  EXPECT_GE(floor_over_peak({.codec = Codec::h264, .bitrate_kbps = 100'000}), 1.0);
}

TEST_F(ArcEngine, AShortLookaheadHasFewerBFrames) {
  if (!has_enc_tools()) {
    GTEST_SKIP() << no_enc_tools;
  }
  const JobPlan plan = must(plan_job(on_vpl({.codec = Codec::hevc, .bitrate_kbps = 3000, .lookahead = 6})));
  EXPECT_EQ(plan.effective.outputs.at(0).video->lookahead, 6U);
  EXPECT_EQ(plan.effective.outputs.at(0).video->b_frames, 3U);
}

TEST_F(ArcEngine, RefusalsOfALookaheadNameTheSetting) {
  const std::vector<std::pair<std::string, VideoSettings>> cases{
      {"lookahead", {.codec = Codec::hevc, .lookahead = 40}},
      {"lookahead", {.codec = Codec::vp9, .bitrate_kbps = 3000, .lookahead = 40}},
      {"b_frames", {.codec = Codec::h264, .bitrate_kbps = 3000, .lookahead = 40, .b_frames = 3}},
  };
  for (const auto& [name, video] : cases) {
    const Error error = error_of(plan_job(on_vpl(video)));
    EXPECT_EQ(error.code, "unsupported_setting") << name;
    EXPECT_EQ(error.field, "/outputs/0/video/" + name) << error.message;
  }
}

}  // namespace
}  // namespace tidepool::test
