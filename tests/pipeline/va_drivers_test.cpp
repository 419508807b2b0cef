// Runs on the emulated render node, behind tests/support/va-disguise. It tests what the driver is asked to do
// and how much memory that takes, but not pixels or speed.
#include <gst/gst.h>
#include <va/va.h>

#include "tests/pipeline/clips.h"
#include "tests/support/gpu_bytes.h"
#include "tests/support/va-disguise/disguise.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

bool has_gstreamer_1_26() {
  guint major = 0;
  guint minor = 0;
  guint other = 0;
  gst_version(&major, &minor, &other, &other);
  return minor >= 26;
}

std::uint32_t frames_for(const JobPlan& plan, const std::string& stage, const char* why) {
  std::uint32_t frames = 0;
  for (const Term& term : plan.memory.terms) {
    frames += term.stage == stage && term.reason == why ? term.frames : 0;
  }
  return frames;
}

class VaJob : public Clips {
 protected:
  VaJob() { va_requests()->pictures_with_references = 0; }

  [[nodiscard]] Job on_va(const std::string& input, const VideoSettings& video = {}) const {
    return {folder / input, Engine::va, {{folder / "out.mkv", video, true}}};
  }
  void make_progressive() const { make("in.mp4", picture("640x360") + "-preset superfast"); }
  void make_interlaced() const {
    make("in.mp4", picture("720x576") + "-preset superfast -flags +ildct -vf setfield=tff");
  }

  /// Runs a job in a budget of just its floor. Every frame must come out, within that much of the GPU's
  /// memory.
  JobPlan run_in_floor(const Job& job) const {
    JobPlan plan = must(plan_job(job));
    const Demand floor = plan.memory.floor();
    const Bytes device = floor[Domain::gpu(plan.effective.device, true)];
    const std::uint64_t most = gpu_bytes() + device.count();
    const Report report =
        must(run_job(plan, {.budget = Budget{Limits{floor[Domain::host()], device}},
                            .on_progress = [&](const Progress&) { EXPECT_LE(gpu_bytes(), most); }}));
    EXPECT_THAT(report.warnings, testing::IsEmpty());
    EXPECT_EQ(times("out.mkv"), times(job.input.filename()));
    return plan;
  }

  unsigned quality_level_at(Speed speed) const {
    must(transcode(on_va("in.mp4", {.speed = speed})));
    return va_requests()->quality_level;
  }
};

class Intel : public VaJob {};

TEST_F(Intel, CropsAndAddsBordersWithTheVideoProcessor) {
  make_progressive();
  make_turned("turned.mp4", "in.mp4");
  struct Geometry {
    const char* input;
    VideoSettings video;
    VaRequests::Region source;
    VaRequests::Region output;
  };
  for (const auto& [input, video, source, output] : std::vector<Geometry>{
           {"in.mp4", {.width = 320, .height = 320}, {0, 0, 640, 360}, {0, 70, 320, 180}},
           {"in.mp4", {.width = 300}, {0, 0, 640, 360}, {0, 0, 300, 168}},
           {"in.mp4", {.crop = Crop{8, 20, 32, 60}}, {8, 20, 600, 280}, {0, 0, 600, 280}},
           {"in.mp4",
            {.width = 640, .height = 360, .crop = Crop{.left = 140, .right = 140}},
            {140, 0, 360, 360},
            {140, 0, 360, 360}},
           {"turned.mp4", {.crop = Crop{8, 20, 32, 60}}, {60, 8, 560, 320}, {0, 0, 320, 560}}}) {
    EXPECT_EQ(run_in_floor(on_va(input, video)).effective.decoder, "vah264dec");
    EXPECT_EQ(va_requests()->source_region.load(), source);
    EXPECT_EQ(va_requests()->output_region.load(), output);
    EXPECT_EQ(streams("out.mkv", "sample_aspect_ratio"), "1:1");
  }
}

TEST_F(Intel, DeinterlacesWithTheEarlierFrameAndLosesNone) {
  if (!has_gstreamer_1_26()) {
    GTEST_SKIP() << "vadeinterlace would drop the first frame";
  }
  make_interlaced();
  const JobPlan plan = run_in_floor(on_va("in.mp4"));
  EXPECT_EQ(va_requests()->deinterlacing, VAProcDeinterlacingMotionCompensated);
  EXPECT_EQ(va_requests()->pictures_with_references, 2 * 49) << "both fields of every frame but the first";
  EXPECT_EQ(frames_for(plan, "vadeinterlace", reason::references), 2);
  EXPECT_THAT(plan.effective.reason, testing::Not(HasSubstr("deinterlace")));
}

TEST_F(Intel, LeavesVideoWithTheBottomFieldFirstToTheCpu) {
  for (const std::string coding : {"-preset superfast -x264-params bff=1", "-c:v mpeg2video"}) {
    make("-y in.mp4", picture("720x576") + coding + " -vf setfield=bff -flags +ildct");
    EXPECT_EQ(run_in_floor(on_va("in.mp4")).effective.decoder, "leandec") << coding;
  }
}

TEST_F(Intel, AlsoDeinterlacesWhenAStreamTurnsInterlaced) {
  make("plain.h264", picture());
  make("fields.h264", picture() + "-flags +ildct -vf setfield=tff");
  shell("cat plain.h264 fields.h264 plain.h264 > in.h264");
  EXPECT_EQ(must(transcode(on_va("in.h264"))).outputs.at(0).frames, 150);
  EXPECT_EQ(va_requests()->pictures_with_references > 0, has_gstreamer_1_26());
}

TEST_F(Intel, GetsTargetUsageSevenForTheFastestSpeed) {
  make_progressive();
  EXPECT_EQ(quality_level_at(Speed::ultrafast), 7);
  EXPECT_EQ(quality_level_at(Speed::veryslow), 1);
}

// The GPU is slow in these tests, so that frames really wait in the encoder.
TEST_F(Intel, PlansTheEncodersOutputDelay) {
  if (!has_gstreamer_1_26()) {
    GTEST_SKIP() << "the va encoders have no output delay";
  }
  make("in.mp4", picture("1280x720") + "-preset superfast");
  for (const auto& [b_frames, delayed] : {std::pair{0U, 1U}, {3U, 3U}}) {
    const JobPlan plan =
        run_in_floor(on_va("in.mp4", {.height = 1080, .async_depth = 5, .b_frames = b_frames}));
    EXPECT_EQ(frames_for(plan, "vah264enc", reason::async_depth), delayed);
    const JobPlan by_default = must(plan_job(on_va("in.mp4", {.b_frames = b_frames})));
    EXPECT_EQ(by_default.effective.outputs.at(0).video->async_depth, b_frames == 0 ? 5 : 1);
  }
}

TEST_F(Intel, HasNoOutputDelayAtAnAsyncDepthOfOne) {
  make("in.mp4", picture("1280x720") + "-preset superfast");
  const JobPlan plan = run_in_floor(on_va("in.mp4", {.height = 1080, .async_depth = 1, .b_frames = 3}));
  EXPECT_EQ(frames_for(plan, "vah264enc", reason::async_depth), 0);
}

TEST_F(Intel, RunsALadderInItsFloorWhenOneRungIsNotScaled) {
  make_progressive();
  Job job = on_va("in.mp4");
  job.outputs.push_back({folder / "small.mkv", {.height = 144}});
  run_in_floor(job);
  EXPECT_EQ(times("small.mkv"), times("in.mp4"));
}

class Mesa : public VaJob {};

TEST_F(Mesa, IsGivenSlowerPresetsForSlowerSpeeds) {
  make_progressive();
  // Mesa's presets are speed, balanced, quality and high quality, in the two bits above the lowest.
  EXPECT_EQ(quality_level_at(Speed::ultrafast), 0b01'1);
  EXPECT_EQ(quality_level_at(Speed::medium), 0b01'1);
  EXPECT_EQ(quality_level_at(Speed::slow), 0b10'1);
  EXPECT_EQ(quality_level_at(Speed::veryslow), 0b11'1);
}

TEST_F(Mesa, LeavesDeinterlacingToTheCpuSinceItsOwnWouldHalveTheDetail) {
  make_interlaced();
  const JobPlan plan = run_in_floor(on_va("in.mp4"));
  EXPECT_EQ(plan.effective.decoder, "leandec");
  EXPECT_THAT(plan.effective.reason, HasSubstr("deinterlace"));
}

class MeteorLake : public VaJob {};

TEST_F(MeteorLake, HasLowPowerEncodersUnderTheOrdinaryName) {
  make_progressive();
  for (const std::optional<bool> asked : {std::optional<bool>{}, std::optional{true}}) {
    const Effective effective = run_in_floor(on_va("in.mp4", {.low_power = asked})).effective;
    EXPECT_EQ(effective.encoder, "vah264enc");
    EXPECT_EQ(effective.outputs.at(0).video->low_power, true);
  }
  EXPECT_EQ(error_of(plan_job(on_va("in.mp4", {.low_power = false}))).field, "/outputs/0/video/low_power");
}

}  // namespace
}  // namespace tidepool::test
