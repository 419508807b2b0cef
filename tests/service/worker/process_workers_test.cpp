#include "service/worker/process_workers.h"

#include <csignal>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "pool/unique_fd.h"
#include "service/queue/errors.h"
#include "service/wire/conversions.h"
#include "service/worker/request.h"
#include "tests/support/environment.h"
#include "tests/support/service/fake_workers.h"
#include "tests/support/service/scratch.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;
using test::error_of;
using testing::HasSubstr;

const Job job{"a.mkv", Engine::automatic, {Output{"b.mp4"}}};

/// A shell script plays the worker. It has the request in `$request`; `say` sends a line, and `report N` a
/// status.
ProcessWorkers workers(const std::string& script, WorkerOptions options = {.grace = 60s}) {
  const std::string prelude = R"(
    read -r request
    say() { printf '%s\n' "$1" >&0; }
    none='{"floor_bytes":0,"planned_bytes":0}'
    report() { say '{"status":{"progress":{"frames":'$1'},"memory":{"host":'$none',"device":'$none'}}}'; }
    offer() { say '{"publication":{"memory":{"host":'$none',"device":'$none'}},"receipt":"paper"}'; }
  )";
  options.command = {"/bin/sh", {"sh", "-c", prelude + script}};
  return ProcessWorkers{std::move(options)};
}

/// Asks for a stop as soon as the worker reports, and keeps what it reported.
Error cancel(ProcessWorkers worker, std::uint64_t& reported) {
  std::stop_source stop;
  return error_of(worker.run(job, {}, stop.get_token(),
                             [&](const Status& status) {
                               reported = status.progress.frames;
                               stop.request_stop();
                             },
                             {}));
}

TEST(ProcessWorkers, TheWorkerGetsTheJobAndItsLimits) {
  const std::string echoed =
      test::must(workers(R"(say "{\"result\":$request}")").plan(job, {Bytes{5}, Bytes{6}}, {}));
  EXPECT_THAT(echoed, HasSubstr(R"("action":"plan","job":{"input":"a.mkv")"));
  EXPECT_THAT(echoed, HasSubstr(R"("host_bytes":5,"device_bytes":6)"));
}

TEST(ProcessWorkers, TheWorkerGetsTheKeyOnlyForAJobThatNamesAnObject) {
  const auto access_for = [](const char* input) {
    const WorkerOptions options{.grace = 60s, .remote = {.credentials = {"id", "hush"}, .timeout = 7ms}};
    const std::string echoed = test::must(
        workers(R"(say "{\"result\":$request}")", options).plan({input, job.engine, job.outputs}, {}, {}));
    return test::must(wire::parse_as<WorkerRequest>(echoed)).remote;
  };
  EXPECT_FALSE(access_for("a.mkv"));
  const remote::AccessSettings for_web = access_for("https://a.invalid/a.mkv").value();
  EXPECT_EQ(for_web.timeout, 7ms);
  EXPECT_EQ(for_web.credentials.secret_access_key, "");
  EXPECT_EQ(access_for("s3://films/a.mkv").value().credentials.secret_access_key, "hush");
}

TEST(ProcessWorkers, ProgressArrivesInOrderAndStrayOutputDoesNoHarm) {
  std::vector<std::uint64_t> frames;
  EXPECT_TRUE(
      workers(R"(report 1; echo chatter; report 2; say '{"result":null}')")
          .run(job, {}, {}, [&](const Status& status) { frames.push_back(status.progress.frames); }, {}));
  EXPECT_THAT(frames, testing::ElementsAre(1, 2));
}

TEST(ProcessWorkers, TheWorkersErrorIsPassedOn) {
  const Error error =
      error_of(workers(R"(say '{"error":{"code":"input_not_media","message":"no","field":"/input"}}')")
                   .admit(job, {}, {}));
  EXPECT_EQ(error.code, "input_not_media");
  EXPECT_EQ(error.field, "/input");
}

TEST(ProcessWorkers, ACrashIsAnErrorThatSaysHow) {
  const Error running = error_of(workers("kill -KILL $$").run(job, {}, {}, [](const Status&) {}, {}));
  EXPECT_EQ(running.code, "worker_crashed");
  EXPECT_THAT(running.message, HasSubstr("SIGKILL"));

  const Error probing = error_of(workers("say garbage; exit 9").admit(job, {}, {}));
  EXPECT_EQ(probing.code, "probe_failed");
  EXPECT_THAT(probing.message, HasSubstr("status 9"));
}

TEST(ProcessWorkers, DevicesComeBackWholeOrAsACrash) {
  const std::string list = wire::print(wire::to_json(test::FakeWorkers::gpus()));
  EXPECT_EQ(wire::print(wire::to_json(test::must(workers(R"(say '{"result":)" + list + "}'").devices({})))),
            list);

  const Error error = error_of(workers("kill -KILL $$").devices({}));
  EXPECT_EQ(error.code, "worker_crashed");
  EXPECT_THAT(error.message, HasSubstr("listed the GPUs was killed by SIGKILL"));
}

TEST(ProcessWorkers, ACancelEndsTheWorkersInput) {
  std::uint64_t reported = 0;
  EXPECT_EQ(cancel(workers("report 1; cat; report 2"), reported).code, "cancelled");
  EXPECT_EQ(reported, 2U);
}

TEST(ProcessWorkers, AWorkerThatIgnoresACancelIsKilled) {
  std::uint64_t pid = 0;
  EXPECT_EQ(cancel(workers("report $$; exec sleep 600", {.grace = 20ms}), pid).code, "cancelled");
  EXPECT_TRUE(test::eventually([&] {
    const std::string status = test::contents_of("/proc/" + std::to_string(pid) + "/status");
    return status.empty() || status.find("(zombie)") != std::string::npos;
  }));
}

TEST(ProcessWorkers, AWorkerThatNeverReadsItsRequestCanBeCancelled) {
  Job large = job;
  large.input = std::string(mib(2).count(), 'a');
  std::stop_source stop;
  ProcessWorkers deaf{{.command = {"/bin/sh", {"sh", "-c", "echo here; exec sleep 600"}},
                       .grace = 20ms,
                       .on_output = [&](const std::string&, std::string_view) { stop.request_stop(); }}};
  EXPECT_EQ(error_of(deaf.admit(large, {}, stop.get_token())).code, "cancelled");
}

TEST(ProcessWorkers, TheWorkerPublishesOnlyWhenAllowed) {
  const test::ScratchFolder folder;
  const std::string mark = folder / "published";
  ProcessWorkers worker = workers("offer; read -r leave && touch " + mark + R"(; say '{"result":null}')");
  const auto ignore = [](const Status&) {};
  const auto refuse = [](const Publication&) -> Result<> { return fail(errc::store_failed, "no"); };
  EXPECT_EQ(error_of(worker.run(job, {}, {}, ignore, refuse)).code, "store_failed");
  EXPECT_FALSE(std::filesystem::exists(mark));

  EXPECT_TRUE(worker.run(job, {}, {}, ignore, [&](const Publication& publication) {
    EXPECT_EQ(publication.receipt, "paper");
    EXPECT_FALSE(std::filesystem::exists(mark));
    return Result<>{};
  }));
  EXPECT_TRUE(std::filesystem::exists(mark));
}

TEST(ProcessWorkers, ACancelledWorkerIsNotAllowedToPublish) {
  std::uint64_t reported = 0;
  EXPECT_EQ(cancel(workers("report 1; cat; offer; report 2"), reported).code, "cancelled");
  EXPECT_EQ(reported, 2U);
}

TEST(ProcessWorkers, AWorkerThatIsStoppedOrMakesNoProgressIsKilledAsStalled) {
  for (const char* script :
       {"report 1; kill -STOP $$", R"(while say '{"heartbeat":5,"cpu_ns":0}'; do sleep 0.01; done)"}) {
    const Error error =
        error_of(workers(script, {.stall_timeout = 100ms}).run(job, {}, {}, [](const Status&) {}, {}));
    EXPECT_EQ(error.code, "stalled") << script;
    EXPECT_THAT(error.message, HasSubstr("SIGKILL"));
  }
}

TEST(ProcessWorkers, AWorkerThatSendsNothingHasTheProbeTimeout) {
  EXPECT_EQ(error_of(workers("kill -STOP $$", {.probe_timeout = 100ms}).run(job, {}, {}, {}, {})).code,
            "stalled");
  EXPECT_TRUE(
      workers(R"(sleep 0.3; say '{"result":null}')", {.stall_timeout = 20ms}).run(job, {}, {}, {}, {}));
}

TEST(ProcessWorkers, ClearingUpOutlastsADeathAndEndsDespiteAHang) {
  const test::ScratchFolder folder;
  const std::string mark = folder / "died";
  EXPECT_EQ(workers("mkdir " + mark + R"( 2>&- && kill -KILL $$; say '{"result":true}')")
                .clean_up(job, {"a"}, "")
                .value_or(false),
            true);
  EXPECT_THAT(error_of(workers("exec sleep 600", {.probe_timeout = 50ms}).clean_up(job, {"a"}, "")).message,
              HasSubstr("did not answer in time"));
}

TEST(ProcessWorkers, AWorkerThatMakesProgressOnItsFilesNeedsToSendNoStatus) {
  const std::string script = R"(
    for n in $(seq 25); do say '{"heartbeat":'$n',"cpu_ns":0}'; sleep 0.1; done
    say '{"result":null}')";
  EXPECT_TRUE(workers(script, {.stall_timeout = 2s}).run(job, {}, {}, [](const Status&) {}, {}));
}

/// A process that is traced cannot be reaped before its tracer lets it go, which is how a stuck one looks.
TEST(ProcessWorkers, AWorkerThatCannotBeReapedIsLeftForLater) {
  std::stop_source stop;
  pid_t worker = 0;
  pid_t tracer = 0;
  int state = 0;
  const auto trace = [&](const Status& status) {
    worker = static_cast<pid_t>(status.progress.frames);
    if (tracer = ::fork(); tracer == 0) {
      ::_exit(::ptrace(PTRACE_SEIZE, worker, nullptr, nullptr) == 0 ? ::raise(SIGSTOP) : 1);
    }
    ::waitpid(tracer, &state, WUNTRACED);
    stop.request_stop();
  };
  EXPECT_EQ(
      error_of(
          workers("report $$; exec sleep 600", {.grace = 20ms}).run(job, {}, stop.get_token(), trace, {}))
          .code,
      "cancelled");
  if (!WIFSTOPPED(state)) {
    GTEST_SKIP() << "processes cannot be traced here";
  }
  const std::string entry = "/proc/" + std::to_string(worker);
  EXPECT_TRUE(std::filesystem::exists(entry));
  ::kill(tracer, SIGKILL);
  ::waitpid(tracer, nullptr, 0);
  EXPECT_TRUE(
      test::eventually([&] { return !workers("exit").devices({}) && !std::filesystem::exists(entry); }));
}

TEST(ProcessWorkers, AStoppedWorkerDiesWithAServiceThatIsKilled) {
  const test::ScratchFolder folder;
  const pid_t service = ::fork();
  if (service == 0) {
    // The kernel sends SIGHUP and SIGCONT to a stopped group that loses its parent.
    (void)workers("trap '' HUP; echo $$ >" + (folder / "pid").string() + "; kill -STOP $$; exec sleep 600")
        .devices({});
    ::_exit(0);
  }
  const auto status = [&] {
    const std::string pid = test::contents_of(folder / "pid");
    return test::contents_of("/proc/" + pid.substr(0, pid.find('\n')) + "/status");
  };
  EXPECT_TRUE(test::eventually([&] { return status().find("(stopped)") != std::string::npos; }));
  ::kill(service, SIGKILL);
  ::waitpid(service, nullptr, 0);
  EXPECT_TRUE(
      test::eventually([&] { return status().empty() || status().find("(zombie)") != std::string::npos; }));
}

TEST(ProcessWorkers, WhatTheWorkerPrintsComesAsLinesAndItKnowsNoSecrets) {
  const test::Variable token{"TIDEPOOL_TOKENS", "secret"};
  const test::Variable key{"TIDEPOOL_WEBHOOK_SECRET", "secret"};
  const test::Variable store{"TIDEPOOL_STORE", "secret"};
  const test::Variable password{"PGPASSWORD", "secret"};
  const test::Variable other{"TIDEPOOL_OTHER", "kept"};
  std::vector<std::string> lines;
  const auto keep = [&](const std::string& id, std::string_view line) {
    lines.push_back(id + " " + std::string{line});
  };
  EXPECT_TRUE(
      workers(R"(echo $TIDEPOOL_TOKENS$TIDEPOOL_WEBHOOK_SECRET$TIDEPOOL_STORE$PGPASSWORD$TIDEPOOL_OTHER
                         say '{"result":null}'; printf last >&2)",
              {.grace = 60s, .on_output = keep})
          .run(job, {.run = {"j1"}}, {}, [](const Status&) {}, {}));
  EXPECT_THAT(lines, testing::ElementsAre("j1 kept", "j1 last"));
}

TEST(ProcessWorkers, AProbeThatHangsIsKilled) {
  EXPECT_THAT(error_of(workers("sleep 600", {.probe_timeout = 20ms}).admit(job, {}, {})).message,
              HasSubstr("did not answer"));
}

TEST(ProcessWorkers, TheWorkerInheritsNoDescriptors) {
  const UniqueFd inheritable{::fcntl(STDERR_FILENO, F_DUPFD, 50)};
  const std::string path = "/proc/$$/fd/" + std::to_string(inheritable.get());
  EXPECT_TRUE(workers("[ -e " + path + R"( ] || say '{"result":null}')").plan(job, {}, {}));
}

TEST(ProcessWorkers, AMissingProgramIsAnError) {
  const test::ScratchFolder folder;
  ProcessWorkers missing{{.command = {folder / "none", {"none"}}}};
  EXPECT_THAT(error_of(missing.admit(job, {}, {})).message, HasSubstr("cannot start a worker"));
}

}  // namespace
}  // namespace tidepool::jobs
