// Pictures on the emulated render node and on the fake CUDA driver. Each suite has its own environment.
#include "tests/pipeline/image_clips.h"
#include "tests/support/cuda/fake_driver.h"
#include "tests/support/environment.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;

class PicturesOnIntel : public ImageClips {};

TEST_F(PicturesOnIntel, LeaveDecodingOnTheGpuAndStayWithinThePlan) {
  make("plain.mp4", picture("640x360") + "-preset superfast");
  make("hdr.mp4", picture("640x360") + hdr10 +
                      "-c:v libx265 -preset ultrafast -x265-params log-level=none -pix_fmt yuv420p10le");
  make_turned("turned.mp4", "hdr.mp4");
  for (const auto& [engine, input] :
       {std::pair{Engine::va, "plain.mp4"}, {Engine::vpl, "plain.mp4"}, {Engine::vpl, "turned.mp4"}}) {
    SCOPED_TRACE(std::string{name_of(engine)} + " " + input);
    skip_without_ffmpeg_parts(std::string_view{input} == "turned.mp4" ? "zscale" : "");
    Job asked = job_of(input, {pictures("a.jpg"),
                               {folder / "out.mkv", {.codec = Codec::hevc}, true},
                               pictures("a.png", Images{.at = 1s}, {.crop = Crop{10, 10, 10, 10}}),
                               pictures("b.vtt", Images{.every = 500ms}),
                               pictures("a.webp")});
    asked.engine = engine;
    const JobPlan plan = must(plan_job(asked));
    EXPECT_THAT(plan.effective.decoder, testing::StartsWith("va"));
    EXPECT_THAT(plan.effective.encoder, testing::EndsWith("enc"));
    const Report report = run_at_floor(plan);
    EXPECT_LE(report.progress.memory.device_observed.value(),
              plan.memory.floor()[Domain::gpu(plan.effective.device, true)]);
    for (std::size_t index = 0; const std::uint64_t frames : {1, 50, 1, 4, 25}) {
      EXPECT_EQ(report.outputs.at(index++).frames, frames);
    }
  }
}

TEST_F(PicturesOnIntel, ShareTheHeldFrameWithAVideoWhoseRateIsLimited) {
  make("in.mp4", picture("640x360") + "-preset superfast");
  for (const Engine engine : {Engine::va, Engine::vpl}) {
    Job asked = job_of("in.mp4", {{folder / "a.mp4", {.max_frame_rate = 12.5}, true},
                                  {folder / "b.mp4", {.height = 180, .max_frame_rate = 30}, true},
                                  pictures("s.jpg", Images{.every = 1s})});
    asked.engine = engine;
    const JobPlan plan = must(plan_job(asked));
    EXPECT_THAT(plan.effective.decoder, testing::StartsWith("va"));
    const Report report = run_at_floor(plan);
    EXPECT_EQ(report.outputs.at(0).frames, 25U);
    EXPECT_EQ(report.outputs.at(1).frames, 50U);
  }
}

TEST_F(PicturesOnIntel, AloneTakeAGpuOnlyIfTheJobAsksForOne) {
  make("in.mp4", picture("640x360") + "-preset superfast -g 10");
  Job asked = job_of("in.mp4", {pictures("b.vtt", Images{.every = 900ms})});
  asked.engine = Engine::automatic;
  EXPECT_EQ(must(plan_job(asked)).effective.engine, Engine::software);
  asked.engine = Engine::va;
  EXPECT_EQ(run_at_floor(must(plan_job(asked))).outputs.at(0).frames, 3U);
}

class PicturesOnNvidia : public ImageClips {
 protected:
  void SetUp() override {
    if (driver == nullptr) {
      GTEST_SKIP() << "the fake CUDA driver is not on the library path";
    }
    driver->configure({});
  }

  FakeCudaDriver* driver = FakeCudaDriver::find();
  ScratchFolder shared;
  Variable budget_folder{"TIDEPOOL_BUDGET_DIR", (shared / ".").string()};
};

TEST_F(PicturesOnNvidia, AreThoseOfTheSoftwareEngine) {
  make("in.mp4", picture() + "-preset veryfast -vf fade=d=1");
  const auto digest = [&](Engine engine) {
    Job asked = job_of("in.mp4", {{folder / "slow.mp4", {.max_frame_rate = 10}, true},
                                  small_video(),
                                  pictures("a.jpg"),
                                  pictures("s.png", Images{.every = 700ms}),
                                  pictures("a.gif")});
    asked.engine = engine;
    run_at_floor(must(plan_job(asked)));
    return shell("md5sum a.jpg s-*.png a.gif");
  };
  EXPECT_EQ(digest(Engine::nvidia), digest(Engine::software));
}

TEST_F(PicturesOnNvidia, AreTheSameAsAJobsOnlyOutput) {
  make("in.mp4", picture() + "-preset veryfast -vf fade=d=1");
  for (const std::string name : {"a.png", "a.jpg", "a.gif"}) {
    const auto digest = [&](Engine engine) {
      Job asked = job_of("in.mp4", {pictures(name, {}, {.width = 200})});
      asked.engine = engine;
      run_at_floor(must(plan_job(asked)));
      return shell("md5sum " + name);
    };
    EXPECT_EQ(digest(Engine::nvidia), digest(Engine::software));
  }
}

TEST_F(PicturesOnNvidia, ASparseSeriesDecodesOnlyWhatItNeeds) {
  make("in.mp4", "-f lavfi -i testsrc2=s=160x120:d=20 -preset veryfast -g 10");
  Job asked = job_of("in.mp4", {pictures("s.jpg", Images{.every = 5s})});
  asked.engine = Engine::nvidia;
  EXPECT_EQ(run_at_floor(must(plan_job(asked))).outputs.at(0).frames, 4U);
  EXPECT_THAT(driver->calls()["cuvidDecodePicture"], testing::AllOf(testing::Ge(4), testing::Le(50)));
}

}  // namespace
}  // namespace tidepool::test
