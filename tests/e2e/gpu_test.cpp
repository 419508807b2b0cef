// These tests run on the emulated render node. Its encoders write filler data, so frames are counted but not
// decoded.
#include "tests/e2e/harness.h"
#include "tests/support/vpl_runtime.h"

namespace tidepool::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* node = "/dev/dri/renderD128";

class Gpu : public EndToEnd {
 protected:
  void SetUp() override {
    const std::optional<Words> found = render_node();
    if (!found) {
      GTEST_SKIP() << "Intel's driver cannot be had";
    }
    launcher = *found;
  }

  [[nodiscard]] Exit on(const std::string& gpu, const Words& arguments) const {
    return run(Words{"env", "RENDER_NODE_GPU=" + gpu} + launcher + Words{TIDEPOOL_PROGRAM} + arguments);
  }

  [[nodiscard]] Service start() const {
    return {media.path(), state.path(), {"--budget", "4G", "--device-budget", "2G"}, launcher};
  }

  Words launcher;
};

TEST_F(Gpu, OnEveryGpuAndDriverAJobSucceedsOrIsRefused) {
  for (const std::string gpu : {"tgl", "adl", "dg2"}) {
    for (const std::string driver : {"full", "free"}) {
      int succeeded = 0;
      for (const Words& settings :
           {Words{"vpl"}, Words{"vpl", "--codec", "hevc"}, Words{"vpl", "--lookahead", "20"},
            Words{"vpl", "--codec", "av1"}, Words{"va", "--b-frames", "2"},
            Words{"va", "--codec", "hevc", "--height", "200"}}) {
        const Exit exit = run(
            Words{"env", "RENDER_NODE_GPU=" + gpu, "RENDER_NODE_DRIVER=" + driver} + launcher +
            Words{TIDEPOOL_PROGRAM, "transcode", "clip.mkv", "out.mp4", "--overwrite", "--json", "--engine"} +
            settings);
        SCOPED_TRACE(testing::Message{} << gpu << ' ' << driver << ' ' << exit.out);
        const Json job = json_of(exit);
        if (exit.status == 0) {
          ++succeeded;
          EXPECT_EQ(number_at(job, "/progress/frames"), 50U);
        } else {
          EXPECT_EQ(text_at(job, "/error/code"), "unsupported_setting");
          EXPECT_EQ(text_at(job, "/effective"), "null");
        }
      }
      EXPECT_GT(succeeded, 0) << gpu << ' ' << driver;
    }
  }
}

// Without that encoder, the oneVPL runtime would still hold the lookahead frames, and would not report that
// their analysis failed.
TEST_F(Gpu, ALookaheadNeedsTheLowPowerHevcEncoder) {
  if (!has_enc_tools()) {
    GTEST_SKIP() << no_enc_tools;
  }
  const auto plan = [&](const std::string& driver, const Words& settings) {
    return run(
        Words{"env", "RENDER_NODE_GPU=dg2", "RENDER_NODE_DRIVER=" + driver} + launcher +
        Words{TIDEPOOL_PROGRAM, "plan", "clip.mkv", "out.mp4", "--engine", "vpl", "--bitrate-kbps", "900"} +
        settings);
  };
  for (const std::string driver : {"full", "free"}) {
    const Exit hevc = plan(driver, {"--codec", "hevc"});
    const Exit ahead = plan(driver, {"--codec", "av1", "--lookahead", "20"});
    EXPECT_EQ(ahead.status == 0, hevc.status == 0) << driver << ": " << ahead.err << hevc.err;
  }
}

TEST_F(Gpu, RunningOutOfGpuMemoryIsAnErrorThatSaysSo) {
  for (const Words& settings : {Words{"va"}, Words{"vpl", "--lookahead", "40"}}) {
    const Words job = Words{TIDEPOOL_PROGRAM, "transcode", "clip.mkv", "out.mp4", "--json",
                            "--width",        "2560",      "--height", "1440",    "--engine"} +
                      settings;
    const Exit exit =
        run(Words{"env", settings.size() > 1 ? "RENDER_NODE_LIMIT_MIB=250" : "RENDER_NODE_LIMIT_MIB=90"} +
            launcher + job);
    EXPECT_EQ(exit.status, 1);
    EXPECT_EQ(text_at(json_of(exit), "/error/code"), "out_of_memory") << exit.out;
    EXPECT_FALSE(std::filesystem::exists(media / "out.mp4"));
  }
}

TEST_F(Gpu, DevicesDescribesAnIntegratedGpu) {
  const Exit exit = on("tgl", {"devices"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  for (const char* part : {node, "8086:9a49", "iHD", "shares the host's", "decoders .*hevc 1[02]-bit",
                           "va +h264 ", "vpl +hevc +[a-z-]+ +10-bit"}) {
    EXPECT_THAT(exit.out, ContainsRegex(part));
  }
}

TEST_F(Gpu, DevicesGivesADiscreteGpusMemoryAsJson) {
  const Exit exit = on("dg2", {"devices", "--json"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  const Json list = json_of(exit);
  EXPECT_EQ(text_at(list, "/devices/0/pci_id"), "8086:56a0");
  EXPECT_GT(number_at(list, "/devices/0/memory_bytes"), 0U);
  EXPECT_EQ(text_at(list, "/devices/0/problem"), "null");
  EXPECT_EQ(text_at(list, "/devices/1"), "absent");
}

TEST_F(Gpu, TheServiceListsDevicesWithoutLoadingADriver) {
  const Service service = start();
  const Json list = service.get("/v1/devices");
  EXPECT_EQ(text_at(list, "/devices/0/path"), node);
  EXPECT_THAT(text_at(list, "/devices/0/encoders"), HasSubstr(R"("engine":"vpl")"));
  EXPECT_EQ(number_at(list, "/devices/0/budget/limit_bytes"), gib(2).count());
  const std::string maps = service.process.maps();
  EXPECT_THAT(maps, HasSubstr("libc.so"));
  EXPECT_THAT(maps, Not(ContainsRegex("_drv_video|libmfx-gen")));
}

TEST_F(Gpu, AVplJobOverHttpKeepsItsFramesAndItsSettings) {
  const Service service = start();
  const Json job = service.finished(service.submit(R"({
      "input": "clip.mkv", "engine": "vpl", "device": "/dev/dri/renderD128",
      "outputs": [{"path": "out.mp4", "video": {"bitrate_kbps": 800, "rate_control": "vbr",
                   "max_bitrate_kbps": 1200, "low_power": false, "async_depth": 2}}]})"));
  ASSERT_EQ(text_at(job, "/state"), "succeeded") << job;
  EXPECT_EQ(probe("out.mp4", "codec_name,nb_read_packets"), "h264,50");
  EXPECT_EQ(text_at(job, "/effective/engine"), "vpl");
  EXPECT_EQ(text_at(job, "/effective/device"), node);
  EXPECT_EQ(text_at(job, "/memory/device/name"), node);
  for (const std::string field : {"rate_control", "max_bitrate_kbps", "low_power", "async_depth"}) {
    EXPECT_EQ(text_at(job, "/effective/outputs/0/video/" + field),
              text_at(job, "/request/outputs/0/video/" + field));
  }
  EXPECT_GT(number_at(job, "/memory/device/peak_bytes"), 0U);
  EXPECT_LE(number_at(job, "/memory/device/peak_bytes"), number_at(job, "/memory/device/planned_bytes"));
}

TEST_F(Gpu, FittingLowersAsyncDepthBeforeLookahead) {
  const auto plan = [&](const Words& flags) {
    const Words job{"plan", "clip.mkv", "a.mp4", "--json",      "--engine",
                    "vpl",  "--height", "720",   "--lookahead", "30"};
    return json_of(on("tgl", job + flags));
  };
  const std::string limit = text_at(plan({"--async-depth", "3"}), "/memory/device/floor_bytes");
  EXPECT_EQ(
      text_at(plan({"--async-depth", "12", "--fit", "--device-budget", limit}), "/effective/adjustments"),
      R"([{"output":0,"rendition":null,"setting":"async_depth","from":12,"to":3}])");
}

TEST_F(Gpu, TranscodeAndDevicesAgreeOnWhetherUsageIsObservable) {
  const bool observable = on("tgl", {"devices"}).out.find("not observable") == std::string::npos;
  const Exit exit = on("tgl", {"transcode", "clip.mkv", "out.mp4", "--engine", "vpl"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_THAT(exit.out, HasSubstr(observable ? "iB observed" : "not observable"));
}

TEST_F(Gpu, AGpuThatIsNotThereIsRefused) {
  const std::string job =
      R"({"input": "clip.mkv", "device": "/dev/dri/renderD200", "outputs": [{"path": "out/a.mp4"}]})";
  const Reply reply = start().request("POST", "/v1/jobs", job);
  EXPECT_EQ(reply.status, 422);
  EXPECT_EQ(text_at(reply.json(), "/code"), "device_unavailable");
  EXPECT_EQ(text_at(reply.json(), "/field"), "/device");

  const Exit exit = on("tgl", {"transcode", "--job", media.write("job.json", job)});
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, HasSubstr("[device_unavailable at /device]"));
  EXPECT_THAT(files_in("out"), IsEmpty());
}

}  // namespace
}  // namespace tidepool::test
