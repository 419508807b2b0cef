// Idempotency keys, events, webhooks and running jobs survive crashes and shortages.
#include <atomic>
#include <csignal>
#include <mutex>

#include "service/net/webhooks/signer.h"
#include "tests/api/running_server.h"
#include "tests/e2e/harness.h"
#include "tests/support/service/event_reader.h"

namespace tidepool::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Durability : public EndToEnd {
 protected:
  [[nodiscard]] Service start(const Words& flags = {}) const { return {media.path(), state.path(), flags}; }

  const std::string quick = job_json("clip.mkv", "a.mp4", R"("speed": "ultrafast")");
};

TEST_F(Durability, AKeyAndTheEventsOutlastAKill) {
  const std::string key = "Idempotency-Key: order-7\r\n";
  Service first = start();
  const std::string job = first.request("POST", "/v1/jobs", quick, key).headers.at("location");
  const Json done = first.finished(job);
  EXPECT_EQ(text_at(done, "/progress/percent"), "100");
  EXPECT_EQ(text_at(done, "/progress/remaining_seconds"), "0");
  EXPECT_GT(done.at_pointer("/progress/frames_per_second").to_number<double>(), 0);
  first.process.signal(SIGKILL);
  first.process.wait();

  const Service second = start();
  const Reply again = second.request("POST", "/v1/jobs", quick, key);
  EXPECT_EQ(again.status, 201);
  EXPECT_EQ(again.json(), done);
  EXPECT_EQ(second.request("POST", "/v1/jobs", job_json("clip.mkv", "b.mp4"), key).status, 409);
  EXPECT_EQ(second.request("DELETE", job).status, 204);
  EXPECT_EQ(probe("a.mp4", "nb_read_frames"), "50");
  Words names;
  for (const StreamedEvent& event : EventReader{second.url(), "follow=false", "Last-Event-ID: 1\r\n"}.all()) {
    names.push_back(event.name);
  }
  EXPECT_THAT(names, ElementsAre("job.running", "job.succeeded", "job.deleted"));
}

TEST_F(Durability, AWebhookThatFailedIsCalledAgainAfterAKill) {
  std::mutex mutex;
  std::vector<http::ServerRequest> calls;
  std::atomic<unsigned> status = 500;
  const RunningServer receiver{[&](const http::ServerRequest& request) {
    return http::Work{http::Executor::immediate, [&, request] {
                        const std::scoped_lock lock{mutex};
                        calls.push_back(request);
                        return http::Response{status};
                      }};
  }};
  const Words flags{"--webhook-hosts", receiver.url().substr(7), "--webhook-secret-file",
                    state.write("secret", "hush\n")};
  Service first = start(flags);
  const std::string job =
      first.submit(R"({"webhook": ")" + receiver.url() + R"(/done?key=hush",)" + quick.substr(1));
  ASSERT_TRUE(eventually([&] { return number_at(first.get(job), "/webhook/attempts") > 0; }));
  EXPECT_THAT(text_at(first.get(job), "/webhook/last_error"), HasSubstr("500"));
  first.process.signal(SIGKILL);
  EXPECT_THAT(first.process.wait().err, Not(HasSubstr("hush")));

  status = 204;
  const Service second = start(flags);
  ASSERT_TRUE(eventually([&] { return text_at(second.get(job), "/webhook/state") == "delivered"; }));
  const std::scoped_lock lock{mutex};
  const http::ServerRequest& last = calls.back();
  EXPECT_EQ(last.target, "/done?key=hush");
  EXPECT_EQ(last.body, calls.front().body);
  EXPECT_EQ(last.header("webhook-id"), calls.front().header("webhook-id"));
  EXPECT_EQ(text_at(must(wire::parse(last.body)), "/job/state"), "succeeded");
  const jobs::Time sent{std::chrono::seconds{std::stoll(last.header("webhook-timestamp").value())}};
  EXPECT_THAT(must(must(webhooks::Signer::from_secret("hush"))
                       .headers(last.header("webhook-id").value(), sent, last.body)),
              testing::Contains("webhook-signature: " + last.header("webhook-signature").value()));
}

TEST_F(Durability, AFullDiskFailsOneJobAndHarmsNoStoredOne) {
  namespace fs = std::filesystem;
  const fs::path disk = media / "disk";
  fs::create_directories(disk / "state");
  const Words on_small_disk{
      "unshare", "-Urm", "sh", "-c", R"(mount -t tmpfs -o size=1500k none "$0" && exec "$@")", disk};
  if (run(on_small_disk + Words{"true"}).status != 0) {
    GTEST_SKIP() << "a tmpfs cannot be mounted here";
  }
  // The store and the outputs share the small disk.
  const Service service{media.path(), disk / "state", {"--max-jobs", "1"}, on_small_disk};
  add_long_clip();
  const std::string blocker = service.submit(job_json("long.mkv", "long.mp4", slow_video));
  const std::string large = service.submit(
      job_json("clip.mkv", "disk/large.mp4", R"("speed": "ultrafast", "quality": 1, "height": 720)"));
  const std::string small = service.submit(quick);
  EXPECT_EQ(service.request("POST", blocker + "/cancel").status, 200);
  EXPECT_EQ(text_at(service.finished(large), "/error/code"), "disk_full");
  EXPECT_EQ(text_at(service.finished(small), "/state"), "succeeded");

  const Json before = service.get("/v1/jobs");
  const fs::path filler =
      "/proc/" + std::to_string(service.process.pid()) + "/root" + disk.native() + "/filler";
  std::ofstream{filler} << std::string(mib(2).count(), 'x');
  const std::string next = job_json("clip.mkv", "b.mp4", R"("speed": "ultrafast")");
  const Json refusal = service.request("POST", "/v1/jobs", next).json();
  EXPECT_EQ(text_at(refusal, "/code"), "store_failed");
  EXPECT_THAT(text_at(refusal, "/detail"), HasSubstr("disk is full"));
  EXPECT_EQ(service.get("/v1/jobs"), before);

  fs::remove(filler);
  EXPECT_EQ(text_at(service.finished(service.submit(next)), "/state"), "succeeded");
  EXPECT_EQ(service.request("GET", "/readyz").status, 200);
}

TEST_F(Durability, AJobWaitsWhileNoThreadCanBeStarted) {
  add_long_clip();
  // Without glibc's stack cache, each new thread must map a stack. An address space limit can forbid that,
  // even for root.
  Service service{media.path(),
                  state.path(),
                  {"--max-jobs", "2"},
                  {"env", "GLIBC_TUNABLES=glibc.pthread.stack_cache_size=0", "prlimit", "--stack=268435456"}};
  const std::string first = service.submit(job_json("long.mkv", "long.mp4", slow_video));
  const std::string pid = std::to_string(service.process.pid());
  const auto limit = [&](const std::string& bytes) {
    ASSERT_EQ(run({"prlimit", "--pid", pid, "--as=" + bytes + ":"}).status, 0);
  };
  ASSERT_TRUE(service.under_way(first));
  limit(std::to_string(std::stoull(contents_of("/proc/" + pid + "/statm")) * ::sysconf(_SC_PAGESIZE) +
                       mib(200).count()));
  const std::string second = service.submit(quick);
  ASSERT_TRUE(service.process.prints(R"("event":"service_fault")"));
  limit("unlimited");
  EXPECT_EQ(text_at(service.finished(second), "/state"), "succeeded");
}

TEST_F(Durability, AFileThatIsReplacedKeepsItsMode) {
  constexpr std::filesystem::perms own{0600};
  std::filesystem::permissions(media.write("a.mp4", "old"), own);
  EXPECT_EQ(tidepool({"transcode", "clip.mkv", "a.mp4", "--overwrite", "--speed", "ultrafast"}).status, 0);
  EXPECT_EQ(std::filesystem::status(media / "a.mp4").permissions(), own);
}

TEST_F(Durability, ABlankVariableDoesNotOverrideTheTokenAndSighupDrains) {
  Service service{media.path(),
                  state.path(),
                  {"--config", state.write("t.toml", "token = 'hush'")},
                  {"env", "--default-signal=HUP", "TIDEPOOL_TOKEN= "}};
  EXPECT_EQ(service.request("GET", "/v1/jobs").status, 401);
  service.process.signal(SIGHUP);
  EXPECT_EQ(service.process.wait().status, 0);
}

TEST_F(Durability, ADrainAnswersUntilTheRunningJobEnds) {
  add_long_clip();
  Service service = start({"--drain-timeout", "1h"});
  const std::string job = service.submit(job_json("long.mkv", "long.mp4", slow_video));
  ASSERT_TRUE(service.under_way(job));
  // systemd signals the workers as well as the service.
  ::kill(service.process.children().at(0), SIGTERM);
  service.process.signal(SIGTERM);
  ASSERT_TRUE(eventually([&] { return service.request("GET", "/readyz").status == 503; }));
  EXPECT_EQ(text_at(service.request("POST", "/v1/jobs", quick).json(), "/code"), "shutting_down");
  const std::uint64_t frames = number_at(service.get(job), "/progress/frames");
  EXPECT_TRUE(eventually([&] { return number_at(service.get(job), "/progress/frames") > frames; }));
  EXPECT_THAT(service.request("GET", "/metrics").body,
              testing::ContainsRegex("\ntidepool_observed_bytes\\{domain=\"host\"\\} [1-9]"));
  EXPECT_EQ(text_at(service.request("POST", job + "/cancel").json(), "/state"), "cancelled");
  EXPECT_EQ(service.process.wait().status, 0);
}

}  // namespace
}  // namespace tidepool::test
