// How often a GPU's encoder is tried. These run on the emulated render node.
#include <csignal>

#include "tests/start/counting.h"

namespace tidepool::test {
namespace {

class GpuTrials : public CountedWork {
 protected:
  void SetUp() override {
    gpu = render_node();
    if (!gpu) {
      GTEST_SKIP() << "the emulated render node is not available";
    }
  }

  [[nodiscard]] Json job(const std::string& command, const Words& flags, const Words& variables = {}) const {
    return json_of(run(logged() + Words{"TIDEPOOL_MEASUREMENTS=" + store.native()} + variables + *gpu +
                       Words{TIDEPOOL_PROGRAM, command, "clip.mkv", "out.mkv", "--overwrite", "--json"} +
                       flags));
  }
  /// How many trials it takes to plan a job that the GPU accepts.
  int trials_for(const Words& flags, const Words& variables = {}) {
    work();
    const Json plan = job("plan", flags, variables);
    EXPECT_EQ(text_at(plan, "/effective/device"), "/dev/dri/renderD128") << plan;
    return work()["trial"];
  }

  std::optional<Words> gpu;
  const std::filesystem::path store = state / "measurements";
  const Words va{"--engine", "va"};
};

TEST_F(GpuTrials, AJobAfterTheFirstTriesNothing) {
  const Json first = job("plan", {});
  EXPECT_GE(work()["trial"], 2);
  for (const std::string engine : {"va", "vpl", "auto"}) {
    const Json later = job("transcode", {"--engine", engine});
    EXPECT_EQ(work(), (Counts{{"analysis", 2}})) << engine;
    EXPECT_EQ(probe("out.mkv", "nb_read_packets"), "50") << later;
    if (engine == "auto") {
      EXPECT_EQ(later.at("effective"), first.at("effective"));
    }
  }
}

TEST_F(GpuTrials, OtherSizesRatesAndLongGopsShareATrial) {
  EXPECT_GT(trials_for({"--bitrate-kbps", "1000"}), 0);
  EXPECT_EQ(trials_for({"--bitrate-kbps", "7000", "--height", "720", "--keyframe-interval", "120"}), 0);
  EXPECT_GT(trials_for({"--quality", "20"}), 0);
  EXPECT_EQ(trials_for({"--quality", "31"}), 0);
}

TEST_F(GpuTrials, SettingsThatAnOrdinaryTrialDoesNotCoverAreStillRefused) {
  const Words with_b_frames = va + Words{"--b-frames", "3"};
  EXPECT_EQ(trials_for(with_b_frames), 1);
  EXPECT_EQ(text_at(job("plan", with_b_frames + Words{"--keyframe-interval", "3"}), "/error/field"),
            "/outputs/0/video/b_frames");
  EXPECT_EQ(text_at(job("plan", with_b_frames + Words{"--keyframe-interval", "2000"}), "/error/field"),
            "/outputs/0/video/keyframe_interval");
}

TEST_F(GpuTrials, AChangedLibraryOrDriverSettingOrGpuIsTriedAgain) {
  EXPECT_EQ(trials_for(va), 1);
  std::ofstream{preloaded, std::ios::app} << '\0';
  EXPECT_EQ(trials_for(va), 1);
  EXPECT_EQ(trials_for(va), 0);
  EXPECT_EQ(trials_for(va, {"INTEL_ANY_SETTING=1"}), 1);
  EXPECT_EQ(trials_for(va, {"RENDER_NODE_GPU=adl"}), 1);
}

TEST_F(GpuTrials, ARefusalIsRemembered) {
  const Words av1{"--engine", "vpl", "--codec", "av1"};
  const Json refused = job("plan", av1);
  EXPECT_EQ(text_at(refused, "/error/code"), "unsupported_setting");
  EXPECT_GT(work()["trial"], 0);
  EXPECT_EQ(job("plan", av1), refused);
  EXPECT_EQ(work()["trial"], 0);

  // The same answer from a GPU that has little room may be due to that.
  std::filesystem::remove_all(store);
  EXPECT_EQ(job("plan", av1, {"RENDER_NODE_LIMIT_MIB=50"}), refused);
  work();
  EXPECT_EQ(job("plan", av1), refused);
  EXPECT_GT(work()["trial"], 0);
}

TEST_F(GpuTrials, AFailureThatMayPassIsNotRemembered) {
  EXPECT_EQ(trials_for(va, {"TIDEPOOL_MEASUREMENTS=off"}), 1) << "the plugins are scanned while all is well";
  for (const std::string& trouble :
       {"CALL_LOG_TRIAL_SIGNAL=" + std::to_string(SIGKILL),
        "CALL_LOG_TRIAL_SIGNAL=" + std::to_string(SIGALRM),
        "CALL_LOG_TRIAL_SIGNAL=" + std::to_string(SIGSEGV), std::string{"RENDER_NODE_LIMIT_MIB=7"}}) {
    EXPECT_NE(text_at(job("plan", va, {trouble}), "/error/code"), "absent") << trouble;
    EXPECT_EQ(work()["trial"], 1) << trouble;
  }
  EXPECT_EQ(trials_for(va), 1);
}

TEST_F(GpuTrials, AStoreThatIsDamagedOrOffOrCannotBeWrittenCostsOnlyTheTrial) {
  EXPECT_EQ(trials_for(va), 1);
  EXPECT_EQ(trials_for(va, {"TIDEPOOL_MEASUREMENTS=off"}), 1);
  EXPECT_EQ(trials_for(va, {"TIDEPOOL_MEASUREMENTS=/proc/measurements"}), 1);
  for (const auto& entry : std::filesystem::directory_iterator{store}) {
    std::filesystem::resize_file(entry.path(), entry.file_size() / 2);
  }
  EXPECT_EQ(trials_for(va), 1);
  EXPECT_EQ(trials_for(va), 0);
}

}  // namespace
}  // namespace tidepool::test
