// `submit`, `jobs`, `cancel` and `top`. Every command is given the address of a server that its test started.
#include <csignal>

#include "tests/e2e/harness.h"
#include "tests/e2e/terminal.h"
#include "tests/support/service/loopback_port.h"

namespace tidepool::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

class Client : public EndToEnd {
 protected:
  Client() {
    for (const char* name : {"TIDEPOOL_TOKEN", "TIDEPOOL_TOKEN_FILE", "TIDEPOOL_CA_FILE"}) {
      ::unsetenv(name);
    }
  }

  void start(const Words& flags = {}) {
    service.emplace(media.path(), state.path(), flags);
    url = service->url();
  }

  [[nodiscard]] Words command(const Words& arguments, const Words& variables = {}) const {
    return Words{"env", "TIDEPOOL_URL=" + url} + variables + Words{TIDEPOOL_PROGRAM} + arguments;
  }
  /// Runs a client command outside the media root.
  [[nodiscard]] Exit client(const Words& arguments, const Words& variables = {}) const {
    return Process{command(arguments, variables), state.path()}.wait();
  }

  /// Starts a service with one job slot, and a job that fills it for the whole test. Returns that job's id.
  std::string start_busy(const Words& flags = {}) {
    add_long_clip();
    start(Words{"--max-jobs", "1"} + flags);
    const std::string job = service->submit(job_json("long.mkv", "out/slow.mp4", slow_video));
    EXPECT_TRUE(service->under_way(job));
    return text_at(service->get(job), "/id");
  }

  /// Starts front_server.py, and gives its address.
  std::string start_front(const Words& arguments = {}) {
    front.emplace(Words{"python3", source_root / "tests/e2e/front_server.py"} + arguments, state.path());
    EXPECT_TRUE(eventually([&] { return front->out().ends_with('\n') || !front->running(); }));
    return "127.0.0.1:" + std::to_string(std::stoi(front->out()));
  }

  const LoopbackPort closed{LoopbackPort::refuses};
  std::string url = "http://" + closed.address();
  std::optional<Service> service;
  std::optional<Process> front;
};

TEST_F(Client, SubmitTakesTranscodesFlagsOverTheServicesPresetsAndWaits) {
  state.write("theirs/tiny.json", R"({"video": {"height": 60, "quality": 30, "speed": "ultrafast"}})");
  start({"--presets-dir", state / "theirs"});
  const Words submit{
      "submit", "clip.mkv", "out/é a.mp4", "--preset",   "tiny", "--bitrate-kbps",    "200", "--end",
      "1",      "--label",  "team=a&b=c",  "--priority", "-3",   "--idempotency-key", "k 1", "--wait"};
  const Exit done = client(submit);
  ASSERT_EQ(done.status, 0) << done.err;
  EXPECT_THAT(done.out,
              ContainsRegex("\nout/é a.mp4: 25 frames, .*\ndone in .* on the [a-z]+ engine\nhost memory: "));
  EXPECT_EQ(probe("out/é a.mp4", "height,nb_read_frames"), "60,25");

  const std::string id = first_line(done.out);
  const Json job = json_of(client(submit + Words{"--json"}));
  EXPECT_EQ(job, service->get("/v1/jobs/" + id));
  EXPECT_EQ(text_at(job, "/request/outputs/0/video/quality"), "absent");
  EXPECT_EQ(text_at(job, "/request/priority"), "-3");
  EXPECT_EQ(text_at(json_of(client({"jobs", "--label", "team=a&b=c", "--json"})), "/jobs/0/id"), id);
  EXPECT_THAT(client({"jobs", id}).out,
              AllOf(ContainsRegex("state +succeeded"), ContainsRegex("label +team=a&b=c")));
  EXPECT_THAT(client({"cancel", id}).err, HasSubstr("[job_finished]"));
}

TEST_F(Client, ExitStatusesMatchThoseOfTranscode) {
  start({"--budget", "1MiB"});
  struct Case {
    Words arguments;
    int status;
    std::string code;
  };
  const Words submit{"submit", "clip.mkv", "a.mp4"};
  for (const Case& wrong : std::vector<Case>{
           {{"submit", "none.mkv", "a.mp4", "--wait"}, 1, "input_not_found"},
           {submit + Words{"--wait"}, 3, "budget_too_small"},
           {submit + Words{"--lookahead", "900"}, 2, "invalid_job"},
           {submit + Words{"--preset", "none"}, 2, "unknown_preset"},
           {submit + Words{"--priority", "high"}, 2, "invalid_setting"},
           {submit + Words{"--idempotency-key", " "}, 2, "invalid_idempotency_key"},
           {submit + Words{"--idempotency-key", "two\nlines"}, 2, "invalid_idempotency_key"},
           {submit + Words{"--webhook", "https://hooks.invalid/"}, 1, "webhook_not_allowed"},
           {{"submit", "clip.mkv", "caf\xE9.mp4"}, 2, "invalid_job"},
           {{"jobs", "--state", "done"}, 2, "invalid_query"},
           {{"jobs", "--limit", "0"}, 2, "invalid_setting"},
           {{"jobs", "--wait"}, 2, "invalid_setting"},
           {{"jobs", "a", "--all"}, 2, "invalid_setting"},
           {{"jobs", "no such?"}, 1, "job_not_found"},
           {{"cancel", "none"}, 1, "job_not_found"},
           {{"top", "--interval", "0"}, 2, "invalid_setting"},
       }) {
    const Exit exit = client(wrong.arguments + Words{"--json"});
    EXPECT_EQ(exit.status, wrong.status) << exit.err;
    EXPECT_EQ(text_at(json_of(exit), "/error/code"), wrong.code) << exit.err;
  }
}

TEST_F(Client, JobsArePagedFilteredAndExplained) {
  const std::string slow = start_busy();
  state.write("job.json", job_json("clip.mkv", R"(out/\u001b[2J\u009b.mp4)"));
  const std::string odd = first_line(client({"submit", "--job", "job.json", "--label", "a=\x1b[2J"}).out);
  const std::string last = first_line(client({"submit", "clip.mkv", "out/b.mp4"}).out);

  const Exit page = client({"jobs", "--limit", "2"});
  EXPECT_THAT(page.out, AllOf(ContainsRegex(last + " +queued .*\n" + odd), Not(HasSubstr(slow))));
  const std::string cursor = first_line(page.err.substr(page.err.rfind(' ') + 1));
  EXPECT_THAT(client({"jobs", "--cursor", cursor}).out, AllOf(HasSubstr(slow), Not(HasSubstr(odd))));
  EXPECT_THAT(client({"jobs", "--all", "--state", "running,failed"}).out,
              AllOf(HasSubstr(slow), Not(HasSubstr(odd))));
  EXPECT_EQ(
      text_at(json_of(client({"jobs", "--created-before", "2001-01-01T00:00:00+01:00", "--json"})), "/jobs"),
      "[]");
  EXPECT_THAT(client({"jobs", odd}).out, ContainsRegex("waits +\\(job slot\\) [a-z]"));
  EXPECT_THAT(client({"top"}).out, AllOf(HasSubstr("1 running, 2 queued"), ContainsRegex("\nhost +[0-9]"),
                                         ContainsRegex(slow + " +\\[[#-]+\\] +[0-9]+% .*\n" + odd +
                                                       " +queued .*\n  waits .*" + last)));
  Json snapshot;
  EXPECT_TRUE(eventually([&] {
    snapshot = json_of(client({"top", "--json"}));
    return text_at(snapshot, "/domains/0/observed_bytes").size() > std::string{"999999"}.size();
  }));
  EXPECT_EQ(text_at(snapshot, "/jobs/0/id"), slow);
  for (const Words& arguments : {Words{"jobs"}, Words{"jobs", odd}, Words{"jobs", "--json"}, Words{"top"}}) {
    EXPECT_THAT(client(arguments).out,
                AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b")), Not(HasSubstr("\u009b"))));
  }
  EXPECT_EQ(client({"cancel", odd}).out, odd + ": cancelled\n");
}

TEST_F(Client, AWaitOutlastsARestartEndsWithItsJobAndLeavesItOnCtrlC) {
  const std::string slow = start_busy({"--drain-timeout", "0"});
  Terminal terminal{80};
  Process watching{terminal.launcher() + command({"jobs", slow, "--wait"}), state.path()};
  ASSERT_TRUE(terminal.shows(" fps  ", watching)) << terminal.output();
  terminal.type("\x03");
  EXPECT_EQ(watching.wait().status, 1);
  EXPECT_THAT(terminal.output(), ContainsRegex("\r\x1b\\[Ktidepool: [^\r]*tidepool cancel " + slow +
                                               "[^\r]*\\[interrupted\\]\r\n$"));

  Process waiting{command({"submit", "long.mkv", "out/a.mp4", "--height", "1080", "--wait"}), state.path()};
  ASSERT_TRUE(waiting.prints("waiting: ")) << waiting.err();
  service->process.signal(SIGTERM);
  service->process.wait();
  ASSERT_TRUE(waiting.prints("trying again: ")) << waiting.err();
  Process again{{TIDEPOOL_PROGRAM, "serve", "--listen", url.substr(std::string{"http://"}.size()),
                 "--media-root", media.path(), "--state-dir", ".", "--max-jobs", "1"},
                state.path()};
  ASSERT_TRUE(again.prints("listening on")) << again.err();
  EXPECT_EQ(client({"cancel", first_line(waiting.out())}).status, 0);
  const Exit exit = waiting.wait();
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, EndsWith("[cancelled]\n"));
  EXPECT_EQ(client({"cancel", slow}).status, 0);
}

TEST_F(Client, TopRefreshesAndRestoresTheTerminal) {
  const std::string slow = start_busy();
  const std::string leaving = "\x1b[?25h\x1b[?1049l";
  for (const std::string key : {"\x03", "q"}) {
    Terminal terminal{80};
    Process top{terminal.launcher() + command({"top", "--interval", "100ms"}), state.path()};
    ASSERT_TRUE(terminal.shows(slow, top)) << terminal.output();
    EXPECT_FALSE(terminal.echoes_lines());
    if (key == "q") {
      terminal.type("\x1a");
      ASSERT_TRUE(terminal.shows(leaving, top));
      ASSERT_TRUE(eventually([&] {
        return contents_of("/proc/" + std::to_string(top.pid()) + "/stat").find(") T ") != std::string::npos;
      }));
      EXPECT_TRUE(terminal.echoes_lines());
      top.signal(SIGCONT);
      terminal.resize(80, 4);
      EXPECT_TRUE(terminal.shows("more lines; q quits", top));
      EXPECT_EQ(client({"cancel", slow}).status, 0);
      EXPECT_TRUE(terminal.shows("0 running, 0 queued", top));
      service.reset();
      EXPECT_TRUE(terminal.shows("Out of date", top));
    }
    terminal.type(key);
    ASSERT_TRUE(eventually([&] { return terminal.output(), !top.running(); }));
    EXPECT_EQ(top.wait().status, 0);
    EXPECT_THAT(terminal.output(), EndsWith(leaving));
    EXPECT_TRUE(terminal.echoes_lines());
  }
}

TEST_F(Client, TheTokenIsReadAsServeReadsItAndHttpsWorks) {
  const std::string tokens = state.write("tokens", "\xEF\xBB\xBF# Ours:\r\nhush-1\r\nhush-2\r\n");
  start({"--token-file", tokens});
  EXPECT_THAT(client({"jobs"}).err,
              AllOf(HasSubstr("TIDEPOOL_TOKEN"), HasSubstr("--token-file"), HasSubstr("[unauthorized]")));
  const Exit wrong = client({"top"}, {"TIDEPOOL_TOKEN=hush-3"});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, AllOf(HasSubstr("[unauthorized]"), Not(HasSubstr("hush"))));
  EXPECT_EQ(client({"jobs"}, {"TIDEPOOL_TOKEN=hush-2", "TIDEPOOL_MAX_JOBS=not a client's"}).status, 0);
  EXPECT_EQ(client({"jobs"}, {"TIDEPOOL_TOKEN_FILE=" + tokens, "http_proxy=" + closed.address()}).status, 0);
  EXPECT_EQ(client({"jobs", "--token-file", tokens}, {"TIDEPOOL_TOKEN=hush-3"}).status, 0);
  EXPECT_EQ(client({"jobs", "--token-file", "none"}).status, 2);
  EXPECT_THAT(client({"jobs", "--token-file", tokens, "--url", url + "/v1"}).err, HasSubstr(" /v1 "));

  ASSERT_EQ(run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
                 "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
                 state / "key", "-out", state / "ca"})
                .status,
            0);
  const std::string secure = start_front({url.substr(std::string{"http://"}.size()), "ca", "key"});
  const Words jobs{"jobs", "--token-file", tokens, "--url", "https://" + secure + "/video/"};
  EXPECT_THAT(client(jobs).err, HasSubstr("--ca-file"));
  EXPECT_EQ(client(jobs + Words{"--ca-file", "ca"}).status, 0);
  EXPECT_EQ(client(jobs, {"TIDEPOOL_CA_FILE=ca"}).status, 0);
  EXPECT_EQ(client(jobs + Words{"--ca-file", "none"}).status, 2);
}

TEST_F(Client, AServerThatIsNotTidepoolIsReportedAsSuch) {
  const LoopbackPort silent{LoopbackPort::never_answers};
  const std::string other = start_front();
  for (const auto& [address, words] : std::vector<std::pair<std::string, std::string>>{
           {closed.address(), "http://127.*tidepool serve.*service_unreachable"},
           {other + "/proxy", "502.*service_unreachable"},
           {other + "/page", "JSON.*unexpected_reply"},
           {other + "/json", "unexpected_reply"},
           {other + "/missing", "404.*unexpected_reply"},
           {other + "/moved", "redirect"},
           {other + "/rude", R"(\?\[2J\? \[odd\])"},
           {"ftp://" + other, "--url .*http.*invalid_setting"},
           {"http://me:hush@" + other, "--url .*user.*invalid_setting"},
       }) {
    const Exit exit = client({"jobs", "--url", address});
    EXPECT_EQ(exit.status, words.starts_with("--url") ? 2 : 1);
    EXPECT_THAT(exit.err, AllOf(ContainsRegex(words), Not(HasSubstr("hush"))));
    EXPECT_THAT(exit.out, IsEmpty());
  }
  EXPECT_THAT(client({"top", "--url", silent.address(), "--request-timeout", "100ms"}).err,
              HasSubstr("[service_unreachable]"));
}

TEST_F(Client, TheProgramThatWorkersRunLinksNoHttpOrDatabase) {
  EXPECT_THAT(run({"objdump", "-p", TIDEPOOL_PROGRAM}).out,
              AllOf(HasSubstr("libtidepool-pipeline"), Not(ContainsRegex("lib(curl|sqlite|pq|ssl|crypto)"))));
}

}  // namespace
}  // namespace tidepool::test
