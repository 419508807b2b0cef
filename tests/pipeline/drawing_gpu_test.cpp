// Runs on the emulated render node, so it tests memory use and negotiation, but not pixels or speed.
#include "tests/pipeline/drawing_clips.h"
#include "tests/support/gpu_bytes.h"

namespace tidepool::test {
namespace {

class DrawingOnGpu : public DrawingClips, public testing::WithParamInterface<Engine> {};

TEST_P(DrawingOnGpu, TheCpuDrawsBetweenTheGpusDecoderAndEncoderWithinTheFloor) {
  make_logo();
  make("in.mp4", picture("640x360") + "-i words.srt -preset superfast -c:s mov_text");
  Job ladder{folder / "in.mp4",
             GetParam(),
             {{folder / "out.m3u8", {.overlays = std::vector<Overlay>{{folder / "logo.png"}}}}}};
  ladder.outputs[0].renditions = {{.height = 360}, {.height = 240, .burn_subtitles = BurnedSubtitles{0}}};
  const JobPlan plan = must(plan_job(ladder));
  expect_explained(plan);
  EXPECT_EQ(plan.effective.decoder, "vah264dec");
  EXPECT_THAT(plan.effective.encoder, testing::StartsWith(std::string{name_of(GetParam())}));
  const Domain gpu = Domain::gpu(plan.effective.device, true);
  const Demand floor = plan.memory.floor();
  const std::uint64_t most = gpu_bytes() + floor[gpu].count();
  const Report report =
      must(run_job(plan, {.budget = Budget{Limits{floor[Domain::host()], floor[gpu]}},
                          .on_progress = [&](const Progress&) { EXPECT_LE(gpu_bytes(), most); }}));
  EXPECT_EQ(report.outputs.at(0).frames, 50U);
  EXPECT_THAT(report.warnings, are_warnings());
}

INSTANTIATE_TEST_SUITE_P(Intel, DrawingOnGpu, testing::Values(Engine::va, Engine::vpl));

}  // namespace
}  // namespace tidepool::test
