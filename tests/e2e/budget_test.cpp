// Services, commands and gst-launch lines that share a budget, and jobs that are fitted to one.
#include <csignal>
#include <thread>

#include <tidepool/pool/budget.h>
#include <unistd.h>

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class SharedBudget : public EndToEnd {
 protected:
  [[nodiscard]] Service start(const std::string& limit) const {
    return {media.path(), state.path(), {"--budget", limit, "--budget-name", "farm"}};
  }

  /// An endless gst-launch pipeline whose pool has a floor of 21 frames of 3 MiB.
  [[nodiscard]] static Words launch(const std::string& limit) {
    return Words{"env", "GST_PLUGIN_PATH=" TIDEPOOL_PLUGINS, "gst-launch-1.0"} +
           Words{"videotestsrc", "is-live=true", "pattern=black", "!"} +
           Words{"video/x-raw,format=I420,width=1920,height=1080,framerate=10/1", "!"} +
           Words{"adaptivepool", "budget-name=farm", "budget=" + limit, "wait-timeout=600", "!"} +
           Words{"queue", "min-threshold-buffers=20", "max-size-bytes=0", "max-size-time=0", "!", "fakesink"};
  }

  [[nodiscard]] static bool holds_memory(const Service& service, const Process& process) {
    const std::string member = R"("process":)" + std::to_string(process.pid()) + ',';
    return text_at(service.get("/v1/budget"), "/host/holders").find(member) != std::string::npos;
  }

  static Json set_limit(const Service& service, const std::string& limit) {
    return service.request("PATCH", "/v1/budget", R"({"host": {"limit_bytes": )" + limit + "}}").json();
  }

  [[nodiscard]] std::string floor_with(const Words& settings) const {
    const Exit plan =
        tidepool(Words{"plan", "clip.mkv", "a.mp4", "--engine", "software", "--json"} + settings);
    return text_at(json_of(plan), "/memory/host/floor_bytes");
  }

  /// Adds `growing.h264`: 20 frames, whose size changes halfway.
  void add_growing_clip(const std::string& from, const std::string& to) const {
    std::string stream;
    for (const std::string& size : {from, to}) {
      stream += run({"ffmpeg", "-f", "lavfi", "-i", "testsrc2=r=25:d=0.4:s=" + size, "-c:v", "libx264",
                     "-preset", "ultrafast", "-f", "h264", "-"})
                    .out;
    }
    media.write("growing.h264", stream);
  }

  const Words transcode{TIDEPOOL_PROGRAM, "transcode", "clip.mkv",      "cli.mp4",
                        "--engine",       "software",  "--budget-name", "farm"};
};

TEST_F(SharedBudget, AJobAndACommandWaitForAPipelineAndRunWhenItIsKilled) {
  const Service service = start("140MiB");
  Process pipeline{launch("auto"), media.path()};
  ASSERT_TRUE(eventually([&] { return holds_memory(service, pipeline) || !pipeline.running(); }));
  ASSERT_TRUE(pipeline.running()) << pipeline.err();

  const std::string job = service.submit(job_json("clip.mkv", "job.mp4", R"("threads": 1)"));
  const Json queued = service.get(job);
  EXPECT_EQ(text_at(queued, "/waiting/reason"), "memory");
  EXPECT_THAT(text_at(queued, "/waiting/message"), HasSubstr("process " + std::to_string(pipeline.pid())));

  const Exit impatient = run(transcode + Words{"--threads", "1", "--wait-timeout", "0"});
  EXPECT_EQ(impatient.status, 3);
  EXPECT_THAT(impatient.err, AllOf(HasSubstr("[budget_busy]"), HasSubstr("outside the pools")));
  Process patient{transcode + Words{"--threads", "1", "--wait-timeout", "600"}, media.path()};
  ASSERT_TRUE(patient.prints("waiting for memory")) << patient.err();

  pipeline.signal(SIGKILL);
  EXPECT_EQ(patient.wait().status, 0) << patient.err();
  EXPECT_EQ(text_at(service.finished(job), "/state"), "succeeded");
  EXPECT_EQ(probe("cli.mp4", "nb_read_packets"), "50");
  EXPECT_EQ(probe("job.mp4", "nb_read_packets"), "50");
  EXPECT_EQ(text_at(service.get("/v1/budget"), "/host/holders"), "[]");
}

TEST_F(SharedBudget, OfTwoPipelinesThatDoNotBothFitTheSecondRunsWhenTheFirstIsKilled) {
  const Service observer = start("auto");
  Process first{launch("100MiB"), media.path()};
  ASSERT_TRUE(eventually([&] { return holds_memory(observer, first) || !first.running(); }));
  EXPECT_EQ(number_at(observer.get("/v1/budget"), "/host/limit_bytes"), mib(100).count()) << first.err();

  Process second{launch("100MiB"), media.path()};
  ASSERT_TRUE(second.prints("are available in a budget of 100.0 MiB")) << second.out() << second.err();
  EXPECT_FALSE(holds_memory(observer, second));

  first.signal(SIGKILL);
  EXPECT_EQ(first.wait().status, 128 + SIGKILL);
  EXPECT_TRUE(eventually([&] {
    return number_at(observer.get("/v1/budget"), "/host/allocated_bytes") > mib(50).count() ||
           !second.running();
  }));
  EXPECT_TRUE(holds_memory(observer, second)) << second.err();
}

TEST_F(SharedBudget, AJobWhoseResolutionRisesSaysThatItWaitsAndThenGoesOn) {
  add_growing_clip("160x120", "1920x1080");
  const std::string request = job_json("growing.h264", "out.mp4", R"("speed": "ultrafast", "threads": 1)");
  const Service service = start("1G");
  const Bytes floor{
      number_at(service.request("POST", "/v1/plans", request).json(), "/memory/host/floor_bytes")};
  Budget budget = must(Budget::open("farm"));
  std::optional<Reservation> rest =
      must(budget.reserve({"the test", {Domain::host(), gib(1) - floor - mib(8)}}));

  const std::string job = service.submit(request);
  Json seen;
  ASSERT_TRUE(eventually([&] {
    seen = service.get(job);
    return text_at(seen, "/waiting") != "null" || text_at(seen, "/finished_at") != "null";
  }));
  EXPECT_EQ(text_at(seen, "/state"), "running") << seen;
  EXPECT_GT(number_at(seen, "/waiting/shortfall/needed_bytes"), floor.count());
  rest.reset();
  EXPECT_EQ(number_at(service.finished(job), "/attempts"), 1U);
  EXPECT_EQ(probe("out.mp4", "nb_read_packets"), "20");
}

TEST_F(SharedBudget, APlanGoesByTheSharedLimitAndDoesNotChangeIt) {
  const Service service = start("50MiB");
  const Exit plan =
      tidepool({"plan", "clip.mkv", "a.mp4", "--budget-name", "farm", "--budget", "1G", "--json"});
  EXPECT_EQ(plan.status, 3);
  EXPECT_EQ(number_at(json_of(plan), "/error/shortfall/available_bytes"), mib(50).count());
}

TEST_F(SharedBudget, LoweringTheLimitStopsNoJobAndRaisingItLetsTheQueueMove) {
  add_long_clip();
  const Service service{media.path(), state.path(), {"--budget", "2G", "--max-jobs", "1"}};
  const std::string running = service.submit(job_json("long.mkv", "long.mp4", slow_video));
  const std::string queued = service.submit(job_json("clip.mkv", "a.mp4"));
  ASSERT_TRUE(service.under_way(running));

  EXPECT_EQ(number_at(set_limit(service, R"("50MiB")"), "/host/available_bytes"), 0U);
  EXPECT_EQ(text_at(service.get(queued), "/waiting/reason"), "budget_too_small");
  const std::uint64_t frames = number_at(service.get(running), "/progress/frames");
  Json later;
  EXPECT_TRUE(eventually([&] {
    later = service.get(running);
    return number_at(later, "/progress/frames") > frames + 10 || text_at(later, "/state") != "running";
  }));
  EXPECT_EQ(text_at(later, "/state"), "running") << later;

  EXPECT_EQ(text_at(service.request("POST", running + "/cancel").json(), "/attempts"), "1");
  EXPECT_EQ(text_at(service.get(queued), "/state"), "queued");
  EXPECT_EQ(text_at(set_limit(service, R"("auto")"), "/host/stated_limit_bytes"), "null");
  EXPECT_EQ(text_at(service.finished(queued), "/state"), "succeeded");
}

TEST_F(SharedBudget, AJobIsFittedOnlyIfItAsksAndRunsWithWhatWasRecorded) {
  const Service service = start(floor_with({"--threads", "1", "--lookahead", "12"}));
  const std::string plain = job_json("clip.mkv", "a.mp4", R"("threads": 4, "lookahead": 40)");
  EXPECT_EQ(text_at(service.request("POST", "/v1/jobs", plain).json(), "/code"), "budget_too_small");

  const Json job = service.finished(service.submit(R"({"fit": true, )" + plain.substr(1)));
  ASSERT_EQ(text_at(job, "/state"), "succeeded") << job;
  EXPECT_EQ(text_at(job, "/effective/adjustments"),
            R"([{"output":0,"rendition":null,"setting":"threads","from":4,"to":1},)"
            R"({"output":0,"rendition":null,"setting":"lookahead","from":40,"to":12}])");
  EXPECT_EQ(text_at(job, "/warnings/0/code"), "settings_lowered");
  EXPECT_EQ(text_at(job, "/request/outputs/0/video/lookahead"), "40");
  // x264 writes its settings into the stream.
  EXPECT_THAT(contents_of(media / "a.mp4"), AllOf(HasSubstr(" threads=1 "), HasSubstr(" rc_lookahead=12 ")));
}

TEST_F(SharedBudget, TheCommandFitsAJobWithItsFlag) {
  const Words asked{"--threads", "1",        "--lookahead",
                    "40",        "--budget", floor_with({"--threads", "1", "--lookahead", "12"})};
  const Exit refused = run(transcode + asked);
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("[budget_too_small"), HasSubstr("lookahead 12,"),
                                 Not(HasSubstr("settings_lowered"))));

  const Exit fitted = run(transcode + asked + Words{"--fit"});
  EXPECT_EQ(fitted.status, 0);
  EXPECT_THAT(fitted.err, testing::ContainsRegex("lookahead.* 40 .* 12.*settings_lowered"));
  EXPECT_THAT(contents_of(media / "cli.mp4"), HasSubstr(" rc_lookahead=12 "));
}

TEST_F(SharedBudget, ACommandWithFitIsRefusedWithItsMinimum) {
  const Words asked{"--lookahead", "40", "--fit", "--json", "--budget"};
  const Json refused = json_of(run(transcode + asked + Words{"1M"}));
  EXPECT_EQ(text_at(refused, "/error/code"), "budget_too_small");
  EXPECT_THAT(text_at(refused, "/error/message"), HasSubstr("lookahead"));
  const std::string least = text_at(refused, "/error/shortfall/needed_bytes");
  EXPECT_EQ(text_at(refused, "/memory/host/floor_bytes"), least);
  EXPECT_EQ(
      tidepool(Words{"plan", "clip.mkv", "a.mp4", "--engine", "software"} + asked + Words{least}).status, 0);
}

TEST_F(SharedBudget, ARefusalNamesTheProcessThatSetTheLimit) {
  const Service service = start("1G");
  const Budget other = must(Budget::open("farm", {.host = mib(20)}));
  const std::string setter = std::to_string(::getpid());
  const auto names_it = HasSubstr("process " + setter);
  EXPECT_EQ(text_at(service.get("/v1/budget"), "/host/limit_set_by"), setter);
  EXPECT_EQ(text_at(service.get("/v1/budget"), "/device/limit_set_by"), "null");

  const std::string job = job_json("clip.mkv", "a.mp4", R"("threads": 1)");
  const Reply reply = service.request("POST", "/v1/jobs", job);
  EXPECT_EQ(reply.status, 422);
  EXPECT_THAT(text_at(reply.json(), "/detail"), names_it);
  EXPECT_EQ(text_at(reply.json(), "/retryable"), "true");
  EXPECT_THAT(text_at(service.request("POST", "/v1/plans", job).json(), "/error/message"), names_it);
  EXPECT_THAT(run(transcode + Words{"--budget", "1G"}).err, names_it);
  const Words plan{"plan", "clip.mkv", "a.mp4", "--engine", "software", "--budget-name", "farm", "--budget"};
  EXPECT_THAT(tidepool(plan + Words{"1G"}).err, names_it);
  EXPECT_THAT(tidepool(plan + Words{"10M"}).err, Not(names_it));

  set_limit(service, R"("21MiB")");
  EXPECT_EQ(text_at(service.request("POST", "/v1/jobs", job).json(), "/retryable"), "false");
}

TEST_F(SharedBudget, AQueuedJobNamesTheProcessThatHasWaitedLonger) {
  const Service service = start("1G");
  Budget budget = must(Budget::open("farm"));
  const Reservation held = must(budget.reserve({"a holder", {Domain::host(), mib(100)}}));
  std::jthread earlier{[&](const std::stop_token& stop) {
    (void)budget.reserve({"a large pipeline", {Domain::host(), mib(1020)}}, {std::chrono::minutes{10}, stop});
  }};
  ASSERT_TRUE(eventually([&] { return text_at(service.get("/v1/budget"), "/host/waiters") != "[]"; }));
  EXPECT_EQ(number_at(service.get("/v1/budget"), "/host/waiters/0/floor_bytes"), mib(1020).count());

  const std::string job = service.submit(job_json("clip.mkv", "a.mp4", R"("threads": 1)"));
  EXPECT_THAT(text_at(service.get(job), "/waiting/message"),
              AllOf(HasSubstr("a large pipeline"), HasSubstr("process " + std::to_string(::getpid()))));
  earlier.request_stop();
  EXPECT_EQ(text_at(service.finished(job), "/state"), "succeeded");
}

/// A job whose resolution rises midway, so that it needs more memory than was planned.
class GrowingStream : public SharedBudget {
 protected:
  void SetUp() override {
    add_growing_clip("640x360", "1920x1080");
    with_ample_budget = json_of(tidepool(Words{"transcode", "growing.h264", "ample.mp4"} + settings));
    ASSERT_EQ(text_at(with_ample_budget, "/state"), "succeeded") << with_ample_budget;
    too_little = std::to_string(number_at(with_ample_budget, "/memory/host/floor_bytes") - mib(4).count());
  }

  static void expect_fitted_on_a_rerun(const Json& job) {
    ASSERT_EQ(text_at(job, "/state"), "succeeded") << job;
    EXPECT_GT(number_at(job, "/attempts"), 1U);
    EXPECT_EQ(text_at(job, "/effective/adjustments/0/from"), "60");
    EXPECT_THAT(text_at(job, "/warnings"), HasSubstr("settings_lowered"));
    EXPECT_EQ(text_at(job, "/outputs/0/frames"), "20");
  }

  const Words settings{"--engine", "software", "--threads", "1", "--lookahead", "60", "--json"};
  /// The result of the job with an ample budget.
  Json with_ample_budget;
  /// A limit that is enough for the first plan, but not for the larger resolution.
  std::string too_little;
};

TEST_F(GrowingStream, TheCommandReportsTheRaisedFloor) {
  const Json plan = json_of(tidepool(Words{"plan", "growing.h264", "a.mp4"} + settings));
  for (const char* figure : {"/memory/host/floor_bytes", "/memory/host/planned_bytes"}) {
    EXPECT_GT(number_at(with_ample_budget, figure), number_at(plan, figure) + mib(4).count()) << figure;
  }
}

TEST_F(GrowingStream, TheCommandSuggestsSettingsOrWithFitStartsAgain) {
  const Words command = Words{"transcode", "growing.h264", "a.mp4", "--budget", too_little} + settings;
  const Exit refused = tidepool(command);
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("midway"), testing::ContainsRegex("lookahead [0-9]+")));
  expect_fitted_on_a_rerun(json_of(tidepool(command + Words{"--fit"})));
}

TEST_F(GrowingStream, TheServiceFitsTheJobAndRunsItAgain) {
  const Service service = start(too_little);
  const std::string job = job_json("growing.h264", "a.mp4", R"("threads": 1, "lookahead": 60)");
  expect_fitted_on_a_rerun(service.finished(service.submit(R"({"fit": true, )" + job.substr(1))));
}

}  // namespace
}  // namespace tidepool::test
