// Plans that are corrected by what earlier jobs used. Those on a GPU run on the emulated render node.
#include <csignal>
#include <fstream>

#include <tidepool/pool/budget.h>

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

/// `steady.mkv` is long enough for an encoder's memory to come to its peak.
class Measurements : public EndToEnd {
 protected:
  Measurements() {
    EXPECT_EQ(
        run({"ffmpeg", "-stream_loop", "7", "-i", "clip.mkv", "-an", "-c", "copy", "steady.mkv"}).status, 0);
  }

  [[nodiscard]] Words command(const std::string& name, const Words& flags = {}) const {
    return launcher + Words{TIDEPOOL_PROGRAM, name, "steady.mkv", "out.mkv", "--overwrite", "--json"} +
           settings + flags;
  }
  [[nodiscard]] Json plan(const Words& flags = {}) const { return json_of(run(command("plan", flags))); }
  Json transcode(const Words& flags = {}) const {  // NOLINT(modernize-use-nodiscard)
    const Exit exit = run(command("transcode", flags));
    EXPECT_EQ(exit.status, 0) << exit.err;
    return json_of(exit);
  }
  void make_encoder_greedy() { launcher.emplace_back("LD_PRELOAD=" TIDEPOOL_GREEDY_ENCODER); }

  static std::uint64_t host(const Json& job, const std::string& figure) {
    return number_at(job, "/memory/host/" + figure + "_bytes");
  }
  static std::string basis(const Json& job) { return text_at(job, "/memory/host/basis"); }

  /// Leaves the named budget `farm`, of 400 MiB, with little more free than the job is planned to need.
  [[nodiscard]] Reservation reserve_all_but(const Json& planned) const {
    Budget budget = must(Budget::open("farm", {.host = mib(400)}));
    return must(
        budget.reserve({"another program", {Domain::host(), mib(395) - Bytes{host(planned, "planned")}}}));
  }

  const std::filesystem::path store = state / "cache/tidepool/measurements";
  Words launcher{"env", "TIDEPOOL_MEASUREMENTS=" + store.string()};
  Words settings{"--engine", "software", "--speed", "veryfast"};
};

TEST_F(Measurements, TheFirstJobReplacesTheEstimateForItsOwnKind) {
  launcher = {"env", "-u", "TIDEPOOL_MEASUREMENTS", "XDG_CACHE_HOME=" + (state / "cache").string()};
  const Json other_before = plan({"--lookahead", "30"});
  const Json first = transcode();
  const Json second = transcode();
  EXPECT_EQ(basis(first), "estimated");
  EXPECT_EQ(basis(second), "measured");
  EXPECT_LT(host(second, "planned"), host(first, "planned"));
  EXPECT_GE(host(second, "planned"), host(second, "peak"));
  EXPECT_EQ(text_at(second, "/warnings"), "[]");
  EXPECT_FALSE(std::filesystem::is_empty(store));
  EXPECT_EQ(plan({"--lookahead", "30"}).at("memory"), other_before.at("memory"));
  EXPECT_THAT(run(launcher + Words{TIDEPOOL_PROGRAM, "plan", "steady.mkv", "a.mkv"} + settings).out,
              testing::HasSubstr("measured on this machine"));
}

TEST_F(Measurements, ShortJobsDoNotLowerThePlanOfALongOne) {
  settings = settings + Words{"--lookahead", "100"};
  const Json before = plan();
  transcode({"--end", "1"});
  const Words on_short_clip =
      launcher + Words{TIDEPOOL_PROGRAM, "transcode", "clip.mkv", "a.mkv", "--overwrite", "--json"} +
      settings + Words{"--audio-codec", "none"};
  const Json short_job = json_of(run(on_short_clip));
  EXPECT_EQ(plan().at("memory"), before.at("memory"));

  // The short clip's 50 frames cannot fill the lookahead, and its plan allows for that.
  EXPECT_LT(host(short_job, "planned") + mib(10).count(), host(before, "planned"));
  EXPECT_GE(host(short_job, "planned"), host(short_job, "peak"));
  EXPECT_EQ(basis(json_of(run(on_short_clip))), "measured");
}

TEST_F(Measurements, AJobThatExceedsItsPlanRaisesOnlyPlansOfItsOwnKind) {
  const Json other_size = plan({"--height", "120"});
  const Json other_codec = plan({"--codec", "hevc"});
  make_encoder_greedy();
  EXPECT_EQ(text_at(transcode(), "/warnings/0/code"), "plan_exceeded");
  const Json second = transcode();
  EXPECT_EQ(text_at(second, "/warnings"), "[]");
  EXPECT_GE(host(second, "planned"), host(second, "peak"));
  EXPECT_EQ(plan({"--height", "120"}).at("memory"), other_size.at("memory"));
  EXPECT_EQ(plan({"--codec", "hevc"}).at("memory"), other_codec.at("memory"));

  launcher.pop_back();
  transcode();
  EXPECT_THAT(host(plan(), "planned"),
              testing::AllOf(testing::Lt(host(second, "planned")),
                             testing::Gt(host(second, "planned") - mib(20).count())));
}

TEST_F(Measurements, AJobThatIsTooLargeForItsBudgetKeepsNoOtherFromRunning) {
  const Words budget{"--budget", std::to_string(host(plan(), "planned") + mib(10).count())};
  make_encoder_greedy();
  EXPECT_EQ(text_at(json_of(run(command("transcode", budget))), "/error/code"), "over_budget");
  launcher.pop_back();
  EXPECT_EQ(basis(transcode(budget)), "estimated");
}

TEST_F(Measurements, AFlatPictureSaysNothingOfWhatSvtAv1NeedsForADetailedOne) {
  settings = {"--engine", "software", "--speed", "ultrafast", "--codec", "av1"};
  const auto make_input = [&](const std::string& filter) {
    ASSERT_EQ(
        run({"ffmpeg", "-y", "-f", "lavfi", "-i", "color=gray:s=320x240:d=3," + filter, "steady.mkv"}).status,
        0);
  };
  make_input("null");
  transcode();
  EXPECT_EQ(basis(plan()), "measured");
  make_input("noise=alls=20:allf=t");
  EXPECT_EQ(basis(plan()), "estimated");
}

TEST_F(Measurements, AVideoThatChangesItsSizeCorrectsNothing) {
  std::string stream;
  for (const std::string size : {"320x240", "1280x720"}) {
    stream += run({"ffmpeg", "-f", "lavfi", "-i", "testsrc2=r=25:d=2:s=" + size, "-preset", "ultrafast", "-f",
                   "h264", "-"})
                  .out;
  }
  media.write("steady.mkv", stream);
  transcode();
  EXPECT_EQ(basis(plan()), "estimated");
}

TEST_F(Measurements, AStoreThatIsDamagedOrCannotBeWrittenCostsOnlyTheMeasurement) {
  const Json estimated = transcode();
  for (const auto& entry : std::filesystem::directory_iterator{store}) {
    std::ofstream{entry.path()} << "tidepool-measurement 1 0.0001";
  }
  EXPECT_EQ(host(transcode(), "planned"), host(estimated, "planned"));
  EXPECT_EQ(basis(plan()), "measured");

  launcher.back() = "TIDEPOOL_MEASUREMENTS=/proc/measurements";
  transcode();
  EXPECT_EQ(basis(transcode()), "estimated");
}

TEST_F(Measurements, AServiceQueuesAStoppedJobAgainWithALargerFloor) {
  launcher.back() = "TIDEPOOL_MEASUREMENTS=off";
  const Json planned = plan();
  make_encoder_greedy();
  const Service service{
      media.path(), state.path(), {"--budget", "400MiB", "--budget-name", "farm"}, launcher};
  std::optional<Reservation> crowd = reserve_all_but(planned);
  const std::string job = service.submit(job_json("steady.mkv", "out.mkv", R"("speed": "veryfast")"));
  ASSERT_TRUE(eventually([&] {
    const Json now = service.get(job);
    return number_at(now, "/attempts") > 0 && text_at(now, "/state") != "running";
  }));
  const Json queued = service.get(job);
  EXPECT_EQ(text_at(queued, "/state"), "queued");
  EXPECT_EQ(text_at(queued, "/previous_error/code"), "over_budget");
  EXPECT_GT(host(queued, "floor"), host(planned, "planned") * 9 / 8);

  crowd.reset();
  EXPECT_EQ(text_at(service.finished(job), "/state"), "succeeded");
  EXPECT_EQ(probe("out.mkv", "nb_read_packets"), "400");
}

TEST_F(Measurements, TheCommandStartsAStoppedJobAgainOnceThereIsRoom) {
  std::optional<Reservation> crowd = reserve_all_but(plan());
  make_encoder_greedy();
  Process job{command("transcode", {"--budget-name", "farm", "--wait-timeout", "600"}), media.path()};
  ASSERT_TRUE(job.prints("waiting for memory")) << job.err();
  EXPECT_THAT(job.err(), testing::HasSubstr("starting again"));
  crowd.reset();
  EXPECT_EQ(job.wait().status, 0) << job.err();
  EXPECT_EQ(probe("out.mkv", "nb_read_packets"), "400");
}

TEST_F(Measurements, AGpuIsMeasuredWhereTheKernelTellsItsUse) {
  const std::optional<Words> emulator = render_node();
  if (!emulator) {
    GTEST_SKIP() << "Intel's driver cannot be had";
  }
  launcher = *emulator + launcher;
  settings = {"--engine", "va", "--codec", "hevc", "--height", "720"};
  const auto device = [](const Json& job, const std::string& figure) {
    return text_at(job, "/memory/device/" + figure);
  };
  const auto planned = [&](const Json& job) { return std::stoull(device(job, "planned_bytes")); };

  launcher.emplace_back("RENDER_NODE_FDINFO=0");
  EXPECT_EQ(device(transcode(), "observed_peak_bytes"), "null");
  launcher.pop_back();
  const Json first = transcode();
  const Json second = transcode();
  EXPECT_EQ(device(first, "basis"), "estimated");
  EXPECT_EQ(device(second, "basis"), "measured");
  EXPECT_LT(planned(second), planned(first));
  EXPECT_GE(planned(second), std::stoull(device(second, "observed_peak_bytes")));
  EXPECT_EQ(text_at(first, "/warnings") + text_at(second, "/warnings"), "[][]");

  launcher = Words{"env", "RENDER_NODE_GPU=adl"} + launcher;
  EXPECT_EQ(device(plan(), "basis"), "estimated");
}

}  // namespace
}  // namespace tidepool::test
