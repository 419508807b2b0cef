// How often an input is read, and how many workers it takes.
#include "service/pipeline/storage/file_stamp.h"
#include "tests/remote/servers.h"
#include "tests/start/counting.h"
#include "tests/support/service/postgres_server.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;

class RepeatedInput : public CountedWork {
 protected:
  RepeatedInput() { settle(); }

  /// Nothing is remembered of a file that has only just changed.
  void settle(const std::string& name = "clip.mkv") const {
    EXPECT_TRUE(eventually([&] { return !pipeline::file_stamp({}, media / name).empty(); }));
  }

  static Json describe(const Service& service, const std::string& input = "clip.mkv") {
    return service.request("POST", "/v1/probes", R"({"input": ")" + input + "\"}").json();
  }
  static Json plan(const Service& service, const std::string& job) {
    return service.request("POST", "/v1/plans", job).json();
  }
  void run_job(const Service& service, const std::string& output, const std::string& video = quick,
               const std::string& input = "clip.mkv") const {
    const Json job = service.finished(service.submit(job_json(input, output, video)));
    EXPECT_EQ(text_at(job, "/state"), "succeeded") << job;
    EXPECT_EQ(probe(output, "nb_read_packets"), "50");
  }

  /// Makes `tagged.mkv`, whose audio's language lies between the blocks that `Source::version` samples.
  void make_tagged() const {
    ASSERT_EQ(run({"ffmpeg", "-i", "clip.mkv", "-c", "copy", "-write_crc32", "0", "-metadata",
                   "title=" + std::string(4200, 'x'), "-metadata:s:a", "language=eng", "tagged.mkv"})
                  .status,
              0);
    settle("tagged.mkv");
  }
  /// Changes that language, but neither the size nor the modification time.
  void retag(const std::string& from, const std::string& to, const std::string& written) const {
    const auto modified = fs::last_write_time(media / "tagged.mkv");
    std::string bytes = contents_of(media / "tagged.mkv");
    fs::last_write_time(media.write(written, bytes.replace(bytes.find("\x83" + from), 4, "\x83" + to)),
                        modified);
    fs::rename(media / written, media / "tagged.mkv");
  }

  static constexpr const char* quick = R"("speed": "ultrafast")";
};

TEST_F(RepeatedInput, AServiceProbesItOnce) {
  const Service service{media.path(), state.path(), {}, logged()};
  const Json described = describe(service);
  EXPECT_EQ(work(), (Counts{{"worker", 1}, {"analysis", 1}}));
  EXPECT_EQ(describe(service), described);
  EXPECT_EQ(work(), Counts{});
  const Json planned = plan(service, job_json("clip.mkv", "out.mkv", quick));
  EXPECT_EQ(work(), (Counts{{"worker", 1}}));
  run_job(service, "out.mkv");
  EXPECT_EQ(work(), (Counts{{"worker", 2}, {"analysis", 1}})) << "only the run reads the input";

  fs::permissions(media / "clip.mkv", fs::perms::owner_read);
  EXPECT_EQ(plan(service, job_json("clip.mkv", "out.mkv", quick)), planned);
  EXPECT_EQ(work(), (Counts{{"worker", 1}, {"analysis", 1}}));
}

TEST_F(RepeatedInput, AVideoThatMayBeCopiedIsMeasuredOnce) {
  const Service service{media.path(), state.path(), {}, logged()};
  const char* copy = R"("copy_if_possible": true)";
  const Json first = plan(service, job_json("clip.mkv", "out.mkv", copy));
  EXPECT_EQ(work(), (Counts{{"worker", 1}, {"analysis", 2}}));
  EXPECT_EQ(plan(service, job_json("clip.mkv", "out.mkv", copy)), first);
  run_job(service, "out.mkv", copy);
  EXPECT_EQ(work(), (Counts{{"worker", 3}, {"analysis", 1}}));
}

TEST_F(RepeatedInput, AFileThatIsChangedReplacedOrRemovedIsNoticed) {
  make_tagged();
  const Service service{media.path(), state.path(), {}, logged()};
  const std::string job = job_json("tagged.mkv", "out.mkv", quick);
  EXPECT_EQ(text_at(describe(service, "tagged.mkv"), "/audio/0/language"), "eng");

  retag("eng", "swe", "tagged.mkv");
  settle("tagged.mkv");
  EXPECT_EQ(text_at(describe(service, "tagged.mkv"), "/audio/0/language"), "swe");
  retag("swe", "fin", "other.mkv");
  EXPECT_EQ(text_at(plan(service, job), "/input/audio/0/language"), "fin");

  fs::remove(media / "tagged.mkv");
  EXPECT_EQ(text_at(describe(service, "tagged.mkv"), "/code"), "input_not_found");
  EXPECT_EQ(text_at(plan(service, job), "/code"), "input_not_found");
}

TEST_F(RepeatedInput, AQueuedJobRunsOnTheFileThatHasReplacedItsInput) {
  add_long_clip();
  make_tagged();
  const Service service{media.path(), state.path(), {"--max-jobs", "1"}, logged()};
  const std::string ahead = service.submit(job_json("long.mkv", "long-out.mkv", slow_video));
  const std::string queued = service.submit(job_json("tagged.mkv", "out.mkv", quick));
  retag("eng", "swe", "other.mkv");
  ASSERT_EQ(text_at(service.get(queued), "/state"), "queued");
  ASSERT_LT(service.request("POST", ahead + "/cancel").status, 300);
  EXPECT_EQ(text_at(service.finished(queued), "/input/audio/0/language"), "swe");
  EXPECT_EQ(probe("out.mkv", "nb_read_packets"), "50");
}

TEST_F(RepeatedInput, ABatchAndATranscodeProbeEachFileOnce) {
  const Words software{"--engine", "software", "--speed", "ultrafast"};
  EXPECT_EQ(
      run(logged() + Words{TIDEPOOL_PROGRAM, "batch", "clip.mkv", "--output-dir", "out", "--format", "mkv"} +
          software)
          .status,
      0);
  EXPECT_EQ(work(), (Counts{{"worker", 2}, {"analysis", 2}}));
  EXPECT_EQ(probe("out/clip.mkv", "nb_read_packets"), "50");
  EXPECT_EQ(run(logged() + Words{TIDEPOOL_PROGRAM, "transcode", "clip.mkv", "one.mkv"} + software).status, 0);
  EXPECT_EQ(work(), (Counts{{"analysis", 2}}));
  EXPECT_EQ(probe("one.mkv", "nb_read_packets"), "50");
}

TEST_F(RepeatedInput, ANodeOfAClusterPlansOnlyWhatItHasNotJustAdmitted) {
  PostgresServer database;
  const Words store{"--store", database.new_database(), "--node-name"};
  fs::create_directories(state / "front");
  fs::create_directories(state / "back");
  const Service back{media.path(), state / "back", store + Words{"back"}, logged()};
  const Service front{media.path(), state / "front", store + Words{"front", "--role", "api"}, logged()};
  if (!back.get("/v1/devices").at("devices").as_array().empty()) {
    GTEST_SKIP() << "a machine with GPUs starts other workers too";
  }
  work();
  run_job(front, "claimed.mkv");
  EXPECT_EQ(work(), (Counts{{"worker", 3}, {"analysis", 3}})) << "each node probes, and one runs";
  run_job(back, "own.mkv");
  EXPECT_EQ(work(), (Counts{{"worker", 2}, {"analysis", 1}}));
}

TEST_F(RepeatedInput, AUrlIsProbedOnceForEachVersionThatItsServerTags) {
  if (find_program("nginx").empty()) {
    GTEST_SKIP() << "nginx is not installed";
  }
  make_tagged();
  const Nginx nginx{media.path(), "location = /untagged { etag off; try_files /clip.mkv =404; }"};
  const std::string origin = "http://" + nginx.plain.address();
  const Service service{
      media.path(), state.path(), {}, logged() + Words{"TIDEPOOL_INPUT_HOSTS=" + nginx.plain.address()}};
  run_job(service, "tagged-out.mkv", quick, origin + "/tagged.mkv");
  EXPECT_EQ(work(), (Counts{{"worker", 2}, {"analysis", 2}}));
  retag("eng", "swe", "other.mkv");
  EXPECT_EQ(text_at(describe(service, origin + "/tagged.mkv"), "/audio/0/language"), "swe");
  work();
  run_job(service, "untagged-out.mkv", quick, origin + "/untagged");
  EXPECT_EQ(work(), (Counts{{"worker", 2}, {"analysis", 3}}));
}

}  // namespace
}  // namespace tidepool::test
