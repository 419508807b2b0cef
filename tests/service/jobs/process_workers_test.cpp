#include "service/jobs/worker/process_workers.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include "pool/unique_fd.h"
#include "service/wire/forms.h"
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
  EXPECT_FALSE(std::filesystem::exists("/proc/" + std::to_string(pid)));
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
