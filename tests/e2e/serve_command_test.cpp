#include <csignal>

#include "tests/e2e/harness.h"
#include "tests/support/service/another_user.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class ServeCommand : public EndToEnd {
 protected:
  /// A copy of `tidepool` alone, and what runs it in the place of the built one, with the built libraries.
  [[nodiscard]] Words copied() const {
    fs::copy_file(TIDEPOOL_PROGRAM, copy);
    const fs::path build = built.parent_path().parent_path();
    return {"env",
            "LD_LIBRARY_PATH=" + (build / "pool:").native() + (build / "gst-plugin:").native() +
                (build / "service/pipeline").native(),
            "sh",
            "-c",
            R"(shift; exec "$0" "$@")",
            copy};
  }

  const fs::path built = fs::path{TIDEPOOL_PROGRAM}.parent_path();
  const fs::path copy = state / "tidepool";
};

std::string about(pid_t pid, const char* file) {
  return contents_of(fs::path{"/proc"} / std::to_string(pid) / file);
}

TEST_F(ServeCommand, TheServingProcessLoadsNoCodecAndLogsAJobsLife) {
  Service service{media.path(), state.path()};
  const Json job = service.finished(service.submit(job_json("clip.mkv", "a.mp4", R"("speed": "ultrafast")")));
  EXPECT_THAT(service.process.maps(),
              AllOf(HasSubstr("libsqlite3"),
                    Not(ContainsRegex("/lib(av[a-z]*\\.|gst|glib|va[.-]|vpl|tidepool-pipeline)"))));
  EXPECT_EQ(about(service.process.pid(), "comm"), "tidepool\n");
  EXPECT_THAT(about(service.process.pid(), "cmdline"), StartsWith(TIDEPOOL_PROGRAM "\0serve\0--listen"s));

  ASSERT_TRUE(service.process.prints("job_succeeded"));
  service.process.signal(SIGTERM);
  Words events;
  std::istringstream lines{service.process.wait().err};
  for (std::string line; std::getline(lines, line);) {
    const Json record =
        line.starts_with("listening on http://") ? Json{{"event", "listening"}} : must(wire::parse(line));
    const std::string event = text_at(record, "/event");
    if (event != "worker_output") {
      EXPECT_EQ(text_at(record, "/job_id"), event.starts_with("job_") ? text_at(job, "/id") : "absent");
      events.push_back(event);
    }
  }
  EXPECT_THAT(events, ElementsAre("service_started", "listening", "job_queued", "job_running",
                                  "job_succeeded", "service_draining", "service_stopped"));
}

TEST_F(ServeCommand, WorkersOutlastAnUpgradeAndInheritNoSecret) {
  fs::create_symlink(built / "tidepool-serve", state / "tidepool-serve");
  const Service service{
      media.path(), state.path(), {}, Words{"env", "TIDEPOOL_WEBHOOK_SECRET=hush"} + copied()};
  fs::rename(state.write("upgrade", "Not a program."), copy);
  add_long_clip();
  ASSERT_TRUE(service.under_way(service.submit(job_json("long.mkv", "a.mp4", R"("threads": 1)"))));
  const pid_t worker = service.process.children().at(0);
  EXPECT_THAT(about(worker, "cmdline"), StartsWith("tidepool\0worker"s));
  EXPECT_THAT(about(worker, "environ"), AllOf(HasSubstr("TIDEPOOL_BUDGET_DIR"), Not(HasSubstr("=hush"))));
  EXPECT_EQ(fs::read_symlink(fs::path{"/proc"} / std::to_string(worker) / "exe").parent_path(), state.path());
}

TEST_F(ServeCommand, TidepoolAndTidepoolServeEachReportTheOtherMissing) {
  const Exit alone = run(copied() + Words{TIDEPOOL_PROGRAM, "serve"});
  EXPECT_EQ(alone.status, 1);
  EXPECT_THAT(alone.err, ContainsRegex("/.*/tidepool/tidepool-serve"));
  EXPECT_THAT(run({built / "tidepool-serve", "serve"}).err, HasSubstr("`tidepool serve`"));
}

TEST_F(ServeCommand, OffLoopbackItTakesOnlyAStrongTokenAndHoldsToItsLimits) {
  const std::string token = "hush-" + state.path().filename().native();
  const Words settings{
      "env",
      "TIDEPOOL_CONFIG=" +
          state.write("t.toml", "media_root = '.'\nstate_dir = '.'\nmax_body = '1K'").native(),
      "TIDEPOOL_LISTEN=0.0.0.0:0"};
  const Exit weak = run(settings + Words{"TIDEPOOL_TOKEN=hush", TIDEPOOL_PROGRAM, "serve"});
  EXPECT_EQ(weak.status, 2);
  EXPECT_THAT(weak.err,
              AllOf(HasSubstr("TIDEPOOL_TOKEN: "), HasSubstr("[invalid_setting]"), Not(HasSubstr("hush"))));

  Process service{settings + Words{"TIDEPOOL_TOKEN=" + token, TIDEPOOL_PROGRAM, "serve"}, state.path()};
  const std::string lead = "listening on http://0.0.0.0:";
  ASSERT_TRUE(service.prints(lead)) << service.err();
  const std::string log = service.err();
  const std::string url =
      "http://127.0.0.1:" + std::to_string(std::stoi(log.substr(log.find(lead) + lead.size())));
  const std::string header = "Authorization: Bearer " + token + "\r\n";
  EXPECT_EQ(HttpClient{url}.request("GET", "/v1/jobs").status, 401);
  EXPECT_EQ(HttpClient{url}.request("GET", "/v1/jobs", "", header).status, 200);
  EXPECT_EQ(HttpClient{url}.request("POST", "/v1/jobs", std::string(1025, ' '), header).status, 413);
  service.signal(SIGTERM);
  EXPECT_THAT(service.wait().err, Not(HasSubstr("hush")));
}

TEST_F(ServeCommand, WithoutATokenAnotherUserGetsOnlyTheHealthRoutes) {
  constexpr uid_t stranger = 4321;
  if (!AnotherUser::is_possible(stranger)) {
    GTEST_SKIP() << "only root can act as another user";
  }
  const Service service{media.path(), state.path()};
  {
    const AnotherUser user{stranger};
    const Reply refused = service.request("POST", "/v1/jobs", job_json("clip.mkv", "a.mp4"));
    EXPECT_EQ(refused.status, 403);
    EXPECT_EQ(text_at(refused.json(), "/code"), "forbidden_user");
    EXPECT_EQ(service.request("GET", "/healthz").status, 200);
    EXPECT_EQ(service.request("GET", "/readyz").status, 200);
  }
  EXPECT_EQ(text_at(service.get("/v1/jobs"), "/jobs"), "[]");
}

// In a user namespace, every user from outside appears as the overflow id.
TEST_F(ServeCommand, WithoutATokenAServiceThatCannotTellUsersApartAnswersNone) {
  if (run({"unshare", "--map-root-user", "true"}).status != 0) {
    GTEST_SKIP() << "user namespaces are not allowed";
  }
  const auto status_as = [&](const std::string& user) {
    const Service service{media.path(), state.path(), {}, {"unshare", "--map-user=" + user}};
    return service.request("GET", "/v1/jobs").status;
  };
  EXPECT_EQ(status_as("1000"), 200);
  EXPECT_EQ(status_as(std::to_string(std::stoi(contents_of("/proc/sys/kernel/overflowuid")))), 403);
}

TEST_F(ServeCommand, AWrongFlagGetsAdviceAndIsNotRepeatedWithItsValue) {
  for (const auto& [flags, advice] : std::vector<std::pair<Words, std::string>>{
           {{"--token", "hush"}, "TIDEPOOL_TOKEN"},
           {{"--webhook-secret=hush"}, "--webhook-secret-file"},
           {{"--max_job", "hush"}, "--max-jobs"},
           {{"--store", "hush", "--store", "hush"}, "--store"},
           {{"--store="}, "--store"},
           {{"--webhook-hosts", "a/hush", "--webhook-hosts", "b"}, "--webhook-hosts"},
           {{"hush"}, "serve"}}) {
    const Exit refused = tidepool(Words{"serve"} + flags);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err,
                AllOf(HasSubstr(advice), HasSubstr("[invalid_setting]"), Not(HasSubstr("hush"))));
  }
}

}  // namespace
}  // namespace tidepool::test
