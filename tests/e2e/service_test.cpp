#include <csignal>

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Serve : public EndToEnd {
 protected:
  [[nodiscard]] Service start(const Words& flags = {}, const Words& launcher = {}) const {
    return {media.path(), state.path(), flags, launcher};
  }

  /// Returns the job's path once it is encoding.
  [[nodiscard]] std::string start_long_job(const Service& service) const {
    add_long_clip();
    std::string job = service.submit(job_json("long.mkv", "out/long.mp4", slow_video));
    EXPECT_TRUE(service.under_way(job)) << service.get(job);
    return job;
  }

  /// The emulated GPU writes filler data, so frames are counted but not decoded.
  void expect_va_frames(const Words& launcher, const std::string& input, const std::string& frames) const {
    const Service service = start({"--budget", "4G", "--device-budget", "4G"}, launcher);
    const Json job = service.finished(service.submit(job_json(input, "out.mp4", R"("codec": "hevc")", "va")));
    ASSERT_EQ(text_at(job, "/state"), "succeeded") << job;
    EXPECT_EQ(text_at(job, "/effective/engine"), "va");
    EXPECT_GT(number_at(job, "/memory/device/peak_bytes"), 0U);
    EXPECT_LE(number_at(job, "/memory/device/peak_bytes"), number_at(job, "/memory/device/planned_bytes"));
    EXPECT_EQ(probe("out.mp4", "codec_name,nb_read_packets"), "hevc," + frames);
  }
};

bool is_alive(pid_t pid) {
  const std::string status = contents_of("/proc/" + std::to_string(pid) + "/status");
  return !status.empty() && status.find("(zombie)") == std::string::npos;
}

TEST_F(Serve, AJobKeepsEveryFrameAndStaysWithinItsPlan) {
  const Service service = start();
  const Json job = service.finished(service.submit(job_json("clip.mkv", "out/é ü.mp4")));
  ASSERT_EQ(text_at(job, "/state"), "succeeded") << job;
  EXPECT_EQ(probe("out/é ü.mp4", "codec_name,nb_read_frames"), "h264,50");
  EXPECT_EQ(text_at(job, "/outputs/0/path"), "out/é ü.mp4");
  EXPECT_EQ(text_at(job, "/progress/fraction"), "1");
  EXPECT_GT(number_at(job, "/memory/host/observed_peak_bytes"), 0U);
  EXPECT_LE(number_at(job, "/memory/host/peak_bytes"), number_at(job, "/memory/host/planned_bytes"));
  EXPECT_EQ(number_at(service.get("/v1/budget"), "/host/reserved_bytes"), 0U);
}

TEST_F(Serve, AnHlsPresetWithAnOverrideMakesTheRenditionsThatTheSourceAllows) {
  ASSERT_EQ(run({"ffmpeg", "-i", "clip.mkv", "-s", "640x480", "-preset", "ultrafast", "vga.mkv"}).status, 0);
  const Service service = start();
  const Json job = service.finished(service.submit(R"({"input": "vga.mkv", "engine": "software", "outputs": [
      {"path": "out/a.m3u8", "preset": "hls-720p", "video": {"quality": 30, "speed": "ultrafast"}},
      {"path": "a.m4a"}]})"));
  ASSERT_EQ(text_at(job, "/state"), "succeeded") << job;
  const Json& made = job.at_pointer("/effective/outputs/0/renditions");
  EXPECT_EQ(made.as_array().size(), 2U);
  EXPECT_EQ(number_at(made, "/1/quality"), 30U);
  EXPECT_EQ(text_at(made, "/1/bitrate_kbps"), "absent");
  EXPECT_THAT(contents_of(media / "out/a.m3u8"),
              testing::ContainsRegex("RESOLUTION=640x480.*RESOLUTION=480x360"));
  EXPECT_THAT(probe("out/a.m3u8", "height,nb_read_frames"), testing::StartsWith("480,50"));
  EXPECT_THAT(files_in("out"),
              testing::UnorderedElementsAre("a.m3u8", testing::MatchesRegex("a-[0-9a-f]{8}")));

  std::uintmax_t size = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{media / "out"}) {
    size += entry.is_regular_file() ? entry.file_size() : 0;
  }
  EXPECT_EQ(text_at(job, "/outputs/0/path"), "out/a.m3u8");
  EXPECT_EQ(number_at(job, "/outputs/0/size_bytes"), size);
  EXPECT_EQ(number_at(job, "/outputs/0/frames"), 50U);
  EXPECT_TRUE(fs::is_directory(media / text_at(job, "/outputs/0/folder")));
  EXPECT_EQ(text_at(job, "/outputs/1/path"), "a.m4a");
  EXPECT_EQ(text_at(job, "/effective/outputs/1/video"), "null");
}

TEST_F(Serve, BadJobsAreRefusedWithTheirFieldAndNoAbsolutePath) {
  media.write("notes.mp4", "Not a film, whatever the name says.\n");
  media.write("empty.mp4", "");
  fs::create_directory_symlink(state.path(), media / "elsewhere");
  const Service service = start({"--budget", "300MiB"});
  struct Case {
    std::string job;
    int status;
    std::string code, field;
  };
  for (const Case& wrong : std::vector<Case>{
           {job_json("none.mkv", "a.mp4"), 422, "input_not_found", "/input"},
           {job_json("notes.mp4", "a.mp4"), 422, "input_not_media", "/input"},
           {job_json("empty.mp4", "a.mp4"), 422, "input_not_media", "/input"},
           {job_json(".", "a.mp4"), 422, "input_unreadable", "/input"},
           {job_json(media / "clip.mkv", "a.mp4"), 422, "path_outside_media_root", "/input"},
           {job_json("clip.mkv", "elsewhere/a.mp4"), 422, "path_outside_media_root", "/outputs/0/path"},
           {job_json("clip.mkv", "notes.mp4"), 409, "output_exists", "/outputs/0/path"},
           {job_json("clip.mkv", "notes.mp4/a.mp4"), 422, "output_unwritable", "/outputs/0/path"},
       }) {
    const Reply reply = service.request("POST", "/v1/jobs", wrong.job);
    SCOPED_TRACE(reply.body);
    EXPECT_EQ(reply.status, wrong.status);
    EXPECT_EQ(text_at(reply.json(), "/code"), wrong.code);
    EXPECT_EQ(text_at(reply.json(), "/field"), wrong.field);
    EXPECT_THAT(reply.body, Not(HasSubstr(media.path())));
  }
  const Reply large = service.request("POST", "/v1/jobs", job_json("clip.mkv", "a.mp4", R"("height": 2160)"));
  EXPECT_EQ(large.status, 422);
  EXPECT_EQ(number_at(large.json(), "/shortfall/available_bytes"), mib(300).count());
  EXPECT_EQ(text_at(service.get("/v1/jobs"), "/jobs"), "[]");
}

TEST_F(Serve, AJobWaitsForMemoryUntilACancelFreesIt) {
  add_long_clip();
  const std::string large = job_json("long.mkv", "out/long.mp4", slow_video);
  const std::string planned =
      text_at(start().request("POST", "/v1/plans", large).json(), "/memory/host/planned_bytes");
  const Service service = start({"--budget", planned, "--max-jobs", "4"});
  const std::string first = service.submit(large);
  const std::string second = service.submit(job_json("clip.mkv", "second.mp4"));
  ASSERT_TRUE(service.under_way(first));
  EXPECT_EQ(text_at(service.get(second), "/waiting/reason"), "memory");

  EXPECT_EQ(text_at(service.request("POST", first + "/cancel").json(), "/state"), "cancelled");
  EXPECT_THAT(files_in("out"), IsEmpty());
  EXPECT_EQ(text_at(service.finished(second), "/state"), "succeeded");
}

TEST_F(Serve, AStreamThatOutgrowsItsPlanIsGivenMore) {
  std::string stream;
  for (const std::string size : {"160x120", "1920x1080"}) {
    stream += run({"ffmpeg", "-f", "lavfi", "-i", "testsrc2=r=25:d=1:s=" + size, "-c:v", "libx264", "-preset",
                   "ultrafast", "-f", "h264", "-"})
                  .out;
  }
  media.write("growing.h264", stream);
  const Service service = start();
  const std::string request = job_json("growing.h264", "out.mp4", R"("speed": "ultrafast")");
  const Json plan = service.request("POST", "/v1/plans", request).json();
  const Json job = service.finished(service.submit(request));
  EXPECT_EQ(probe("out.mp4", "nb_read_frames"), "50") << job;
  EXPECT_GT(number_at(job, "/memory/host/planned_bytes"), number_at(plan, "/memory/host/planned_bytes"));
}

TEST_F(Serve, AWorkerThatDiesCostsOneJobAfterThreeTries) {
  const Service service = start();
  const std::string doomed = start_long_job(service);
  for (std::uint64_t attempt = 1; attempt <= 3; ++attempt) {
    ASSERT_TRUE(service.under_way(doomed, attempt));
    ::kill(service.process.children().at(0), SIGKILL);
  }
  EXPECT_EQ(text_at(service.finished(doomed), "/error/code"), "worker_crashed");
  EXPECT_FALSE(fs::exists(media / "out/long.mp4"));
  EXPECT_EQ(text_at(service.finished(service.submit(job_json("clip.mkv", "a.mp4"))), "/state"), "succeeded");
}

class Restart : public Serve, public testing::WithParamInterface<int> {};

TEST_P(Restart, AcceptedJobsFinishAndNoWorkerIsLeft) {
  Service first = start({"--max-jobs", "1", "--drain-timeout", "100ms"});
  const std::string running = start_long_job(first);
  const std::string queued = first.submit(job_json("clip.mkv", "queued.mp4"));
  const pid_t worker = first.process.children().at(0);
  first.process.signal(GetParam());
  EXPECT_EQ(first.process.wait().status, GetParam() == SIGKILL ? 128 + SIGKILL : 0);
  EXPECT_TRUE(eventually([&] { return !is_alive(worker); }));
  EXPECT_THAT(files_in("out"), IsEmpty());

  fs::copy_file(media / "clip.mkv", media / "long.mkv",
                fs::copy_options::overwrite_existing);  // A shorter input lets the job end sooner.
  const Service second = start();
  const Json job = second.finished(running);
  EXPECT_EQ(number_at(job, "/attempts"), 2U);
  EXPECT_EQ(probe("out/long.mp4", "nb_read_frames"), "50") << job;
  EXPECT_EQ(text_at(second.finished(queued), "/state"), "succeeded");
}

INSTANTIATE_TEST_SUITE_P(Signals, Restart, testing::Values(SIGTERM, SIGKILL),
                         testing::PrintToStringParamName());

TEST_F(Serve, ASecondServiceOnTheSameStateIsRefused) {
  const Service service = start();
  const std::string config = state.write(
      "second.toml", "listen = '127.0.0.1:0'\nstate_dir = '.'\nmedia_root = '.'\nstore = 'sqlite:other'");
  const Exit second = tidepool({"serve", "--config", config});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, testing::AllOf(HasSubstr("state_dir"), HasSubstr("[store_failed]")));
}

TEST_F(Serve, AJobRunsOnTheEmulatedGpu) {
  const std::optional<Words> launcher = render_node();
  if (!launcher) {
    GTEST_SKIP() << "Intel's driver cannot be had";
  }
  expect_va_frames(*launcher, "clip.mkv", "50");
}

TEST_F(Serve, CorpusRawH264KeepsItsFrames) {
  if (!add_from_corpus("bench_flower_720p.264")) {
    GTEST_SKIP() << "TIDEPOOL_CORPUS has no bench_flower_720p.264";
  }
  const Service service = start();
  const Json job = service.finished(
      service.submit(job_json("bench_flower_720p.264", "out.mp4", R"("speed": "veryfast")")));
  EXPECT_EQ(probe("out.mp4", "nb_read_frames"), "300") << job;
}

TEST_F(Serve, CorpusUhdHevcKeepsItsFramesOnTheEmulatedGpu) {
  const std::optional<Words> launcher = add_from_corpus("uhd10.h265") ? render_node() : std::nullopt;
  if (!launcher) {
    GTEST_SKIP() << "TIDEPOOL_CORPUS has no uhd10.h265, or Intel's driver cannot be had";
  }
  expect_va_frames(*launcher, "uhd10.h265", "60");
}

}  // namespace
}  // namespace tidepool::test
