// Runs on the emulated render node, so it shows memory and negotiation, and nothing about pixels or speed.
#include <dlfcn.h>

#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

class VaEngine : public Clips {
 protected:
  VaEngine() { make("in.mp4", picture("1280x720") + sound + "-preset superfast"); }

  [[nodiscard]] Job on(Engine engine, const std::string& output, const VideoSettings& video = {}) const {
    return {folder / "in.mp4", engine, {{folder / output, video}}};
  }
};

TEST_F(VaEngine, StaysWithinItsPlan) {
  const JobPlan plan = must(plan_job(on(Engine::va, "out.mp4")));
  const Report report = must(run_job(plan));
  EXPECT_EQ(streams("out.mp4", "codec_name,nb_read_packets"), "h264,50");
  EXPECT_THAT(report.warnings, testing::IsEmpty());
  const Domain gpu = Domain::gpu(plan.effective.device, true);
  const Bytes peak{reinterpret_cast<std::uint64_t (*)()>(dlsym(RTLD_DEFAULT, "render_node_peak_bytes"))()};
  EXPECT_LE(peak, plan.memory.total()[gpu]);
  EXPECT_GT(report.progress.memory.accounted[gpu], plan.memory.sum(Term::Kind::overhead)[gpu]);
}

TEST_F(VaEngine, ScalesAndDeepensOnTheGpuInItsFloor) {
  const JobPlan plan = must(plan_job(
      on(Engine::va, "out.mkv", {.codec = Codec::hevc, .height = 360, .bit_depth = 10, .b_frames = 2})));
  const Demand floor = plan.memory.floor();
  const Report report = must(run_job(
      plan,
      {.budget = Budget{Limits{floor[Domain::host()], floor[Domain::gpu(plan.effective.device, true)]}}}));
  EXPECT_EQ(report.outputs.at(0).frames, 50);
  EXPECT_EQ(streams("out.mkv", "codec_name,width,height"), "hevc,640,360");
  EXPECT_THAT(report.warnings, testing::IsEmpty());
}

TEST_F(VaEngine, IsChosenOnlyWhenItHonoursTheJob) {
  EXPECT_EQ(must(plan_job(on(Engine::automatic, "out.mp4"))).effective.engine, Engine::va);
  const Effective fallback = must(plan_job(on(Engine::automatic, "out.mp4", {.threads = 2}))).effective;
  EXPECT_EQ(fallback.engine, Engine::software);
  EXPECT_THAT(fallback.reason, testing::HasSubstr("threads"));
  EXPECT_EQ(error_of(plan_job(on(Engine::va, "out.mp4", {.lookahead = 20}))).field,
            "/outputs/0/video/lookahead");
}

}  // namespace
}  // namespace tidepool::test
