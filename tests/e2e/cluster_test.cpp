// Real nodes on one PostgreSQL, with real transcodes.
#include <csignal>
#include <list>
#include <mutex>
#include <set>

#include <fmt/format.h>

#include "tests/api/running_server.h"
#include "tests/e2e/harness.h"
#include "tests/support/service/event_reader.h"
#include "tests/support/service/postgres_server.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;
using testing::UnorderedElementsAreArray;

PostgresServer& database() {
  static PostgresServer shared;
  return shared;
}

class Cluster : public EndToEnd {
 protected:
  Service& start(const std::string& name, const Words& flags = {"--max-jobs", "1"},
                 const Words& launcher = {}) {
    fs::create_directories(state / name);
    return nodes.emplace_back(media.path(), state / name,
                              Words{"--store", url, "--node-name", name, "--lease", "3s"} + flags, launcher);
  }

  static Json node(const Service& asked, const std::string& name) {
    const Json all = asked.get("/v1/nodes");
    for (const Json& one : all.at("nodes").as_array()) {
      if (text_at(one, "/name") == name) {
        return one;
      }
    }
    return nullptr;
  }

  /// Starts two nodes and gives them four jobs. The workers of the first two are stopped midway, so that
  /// both jobs run for as long as the test needs.
  void start_two_busy_nodes() {
    ASSERT_EQ(
        run({"ffmpeg", "-stream_loop", "5", "-i", "clip.mkv", "-an", "-c", "copy", "longer.mkv"}).status, 0);
    one = &start("one");
    two = &start("two");
    for (const std::string name : {"a", "b"}) {
      const std::string& job = jobs.emplace_back(one->submit(job_json(
          "longer.mkv", "out/" + name + ".mp4", R"("speed": "veryfast", "height": 480, "threads": 1)")));
      ASSERT_TRUE(eventually([&] { return text_at(two->get(job), "/state") == "running"; }));
      const Process& host = (text_at(two->get(job), "/node") == "one" ? one : two)->process;
      ASSERT_TRUE(eventually([&] { return pause_writer(host); }));
      (&host == &one->process ? on_one : on_two) = job;
    }
    ASSERT_FALSE(on_one.empty() || on_two.empty()) << "both work at once";
    for (const std::string name : {"c", "d"}) {
      jobs.push_back(two->submit(job_json("longer.mkv", "out/" + name + ".mp4", R"("speed": "ultrafast")")));
    }
  }

  /// Stops the worker that is writing an output. An unfinished output has no name, so /proc shows it as
  /// deleted.
  bool pause_writer(const Process& host) const {
    for (const pid_t child : host.children()) {
      std::error_code gone;
      for (fs::directory_iterator fd{fmt::format("/proc/{}/fd", child), gone}; fd != fs::directory_iterator{};
           fd.increment(gone)) {
        if (const std::string file = fs::read_symlink(*fd, gone);
            file.starts_with(media.path().native()) && file.ends_with("(deleted)")) {
          return ::kill(child, SIGSTOP) == 0;
        }
      }
    }
    return false;
  }

  static void resume_workers(const Service& service) {
    for (const pid_t child : service.process.children()) {
      ::kill(child, SIGCONT);
    }
  }

  void expect_all_complete(const Service& asked) {
    for (const std::string& job : jobs) {
      EXPECT_EQ(text_at(asked.finished(job), "/state"), "succeeded") << asked.get(job);
    }
    for (const char* name : {"out/a.mp4", "out/b.mp4", "out/c.mp4", "out/d.mp4"}) {
      EXPECT_EQ(probe(name, "nb_read_frames"), "300") << name;
    }
    Words ended;
    for (const StreamedEvent& event : EventReader{asked.url(), "follow=false&after=0"}.all()) {
      if (event.name != "job.queued" && event.name != "job.running") {
        ended.push_back("/v1/jobs/" + text_at(event.data, "/job/id"));
      }
    }
    EXPECT_THAT(ended, UnorderedElementsAreArray(jobs));
  }

  void expect_nothing_else() const {
    EXPECT_THAT(files_in("out"), UnorderedElementsAre("a.mp4", "b.mp4", "c.mp4", "d.mp4"));
    EXPECT_THAT(files_in("."), UnorderedElementsAre("clip.mkv", "longer.mkv", "out"));
  }

  const std::string url = database().new_database();
  std::list<Service> nodes;
  Service* one = nullptr;
  Service* two = nullptr;
  Words jobs;
  std::string on_one;
  std::string on_two;
};

TEST_F(Cluster, AKilledNodesJobRunsOnTheOther) {
  ASSERT_NO_FATAL_FAILURE(start_two_busy_nodes());
  one->process.signal(SIGKILL);
  resume_workers(*two);
  expect_all_complete(*two);
  expect_nothing_else();
  const Json moved = two->get(on_one);
  EXPECT_EQ(text_at(moved, "/node"), "two");
  EXPECT_EQ(number_at(moved, "/attempts"), 2U);
  EXPECT_EQ(number_at(two->get(on_two), "/attempts"), 1U);
  EXPECT_EQ(text_at(node(*two, "one"), "/state"), "lost");
  EXPECT_EQ(text_at(node(start("one"), "one"), "/state"), "ready");
}

TEST_F(Cluster, ANodeThatWasStoppedPastItsLeasePublishesNothing) {
  ASSERT_NO_FATAL_FAILURE(start_two_busy_nodes());
  one->process.signal(SIGSTOP);
  // The stopped node's worker carries on until it asks for permission to publish.
  resume_workers(*one);
  resume_workers(*two);
  expect_all_complete(*two);
  const Json done = two->get(on_one);
  const fs::path file = media / text_at(done, "/outputs/0/path");
  const fs::file_time_type written = fs::last_write_time(file);

  one->process.signal(SIGCONT);
  EXPECT_TRUE(eventually([&] {
    return text_at(node(*two, "one"), "/state") == "ready" && text_at(node(*two, "one"), "/jobs") == "[]";
  }));
  EXPECT_EQ(one->get(on_one), done);
  EXPECT_TRUE(one->process.prints("job_lost"));
  EXPECT_EQ(fs::last_write_time(file), written);
  expect_nothing_else();

  EXPECT_EQ(one->request("POST", "/v1/nodes/two/drain").status, 200);
  EXPECT_EQ(text_at(one->finished(one->submit(job_json("clip.mkv", "e.mp4"))), "/node"), "one");
}

TEST_F(Cluster, ARestartOfTheDatabaseCostsNoRun) {
  ASSERT_NO_FATAL_FAILURE(start_two_busy_nodes());
  database().crash();
  const auto crashed_at = std::chrono::steady_clock::now();
  resume_workers(*one);
  resume_workers(*two);
  EXPECT_TRUE(eventually([&] { return one->request("GET", "/readyz").status == 503; }));
  const Reply refused = two->request("POST", "/v1/jobs", job_json("clip.mkv", "e.mp4"));
  EXPECT_EQ(refused.status, 503);
  EXPECT_EQ(text_at(refused.json(), "/code"), "store_failed");
  // The outage must outlast a lease on the clocks of PostgreSQL and the nodes, which a test cannot advance.
  std::this_thread::sleep_until(crashed_at + std::chrono::seconds{4});
  database().start();
  expect_all_complete(*one);
  expect_nothing_else();
  for (const std::string& job : jobs) {
    EXPECT_EQ(number_at(one->get(job), "/attempts"), 1U);
  }
  EXPECT_EQ(one->request("GET", "/readyz").status, 200);
  EXPECT_THAT(refused.body + one->process.err(), Not(HasSubstr(database().password())));
}

TEST_F(Cluster, EachJobRunsOnlyWhereItFits) {
  const Service& api = start("api", {"--role", "api", "--budget", "100M"});
  const Service& small = start("small", {"--role", "worker", "--budget", "150M"});
  const auto job = [](const std::string& name, int height) {
    return job_json("clip.mkv", name + ".mp4",
                    fmt::format(R"("height": {}, "speed": "veryfast", "lookahead": 40)", height));
  };
  const Words large{api.submit(job("a", 1080)), api.submit(job("b", 1080))};
  const std::string huge = api.submit(job("c", 4320));
  EXPECT_EQ(text_at(api.finished(api.submit(job("d", 120))), "/node"), "small");
  EXPECT_EQ(text_at(api.get(large[0]), "/waiting/reason"), "no_node");
  EXPECT_THAT(api.request("GET", "/metrics").body, HasSubstr(R"(tidepool_jobs_waiting{reason="no_node"} 3)"));

  start("big", {"--role", "worker", "--budget", "1G"});
  for (const std::string& path : large) {
    const Json done = api.finished(path);
    EXPECT_EQ(text_at(done, "/state"), "succeeded");
    EXPECT_EQ(text_at(done, "/node"), "big");
    EXPECT_EQ(number_at(done, "/attempts"), 1U);
    EXPECT_GT(number_at(done, "/memory/host/floor_bytes"), mib(150).count());
  }
  EXPECT_EQ(probe("b.mp4", "nb_read_frames"), "50");
  EXPECT_TRUE(eventually([&] { return text_at(api.get(huge), "/waiting/reason") == "no_node"; }));
  EXPECT_THAT(text_at(api.get(huge), "/waiting/message"), testing::ContainsRegex("big .*1.00 GiB"));
  EXPECT_EQ(number_at(node(api, "small"), "/host/limit_bytes"), mib(150).count());
  EXPECT_EQ(small.request("GET", "/v1/jobs").status, 404);
  EXPECT_EQ(small.request("GET", "/readyz").status, 200);
}

TEST_F(Cluster, AGpuJobIsAcceptedByANodeWithoutOneAndRunsOnANodeWithOne) {
  const std::optional<Words> gpu = render_node();
  if (!gpu) {
    GTEST_SKIP() << "Intel's driver cannot be had";
  }
  const Service& plain = start("plain");
  const std::string job = plain.submit(job_json("clip.mkv", "a.mp4", "", "va"));
  EXPECT_THAT(text_at(plain.get(job), "/waiting/message"), testing::ContainsRegex("plain .* va "));
  start("gpu", {}, *gpu);
  const Json ended = plain.finished(job);
  EXPECT_EQ(text_at(ended, "/node"), "gpu");
  EXPECT_GT(number_at(ended, "/memory/device/planned_bytes"), 0U);
}

TEST_F(Cluster, CancelKeysEventsAndWebhooksWorkAcrossNodes) {
  std::mutex mutex;
  Words calls;
  const RunningServer receiver{[&](const http::ServerRequest& request) {
    return http::Work{http::Executor::immediate, [&, request] {
                        const std::scoped_lock lock{mutex};
                        calls.push_back(text_at(must(wire::parse(request.body)), "/job/state"));
                        return http::Response{204};
                      }};
  }};
  const Words flags{"--role",
                    "api",
                    "--webhook-hosts",
                    receiver.url().substr(7),
                    "--webhook-secret-file",
                    state.write("secret", "hush")};
  const Service& first = start("first", flags);
  const Service& second = start("second", flags);
  start("worker", {"--role", "worker"});
  add_long_clip();
  const std::string body =
      R"({"webhook": ")" + receiver.url() + R"(/",)" + job_json("long.mkv", "a.mp4", slow_video).substr(1);
  const std::string key = "Idempotency-Key: order-7\r\n";
  const std::string job = first.request("POST", "/v1/jobs", body, key).headers.at("location");
  EXPECT_EQ(second.request("POST", "/v1/jobs", body, key).headers.at("location"), job);
  EXPECT_EQ(second.request("POST", "/v1/jobs", body).status, 409);
  ASSERT_TRUE(second.under_way(job));

  EXPECT_EQ(text_at(second.request("POST", job + "/cancel").json(), "/state"), "cancelled");
  ASSERT_TRUE(eventually([&] { return text_at(first.get(job), "/webhook/state") == "delivered"; }));
  Words names;
  for (const StreamedEvent& event : EventReader{first.url(), "follow=false&after=0"}.all()) {
    names.push_back(event.name);
  }
  EXPECT_THAT(names, ElementsAre("job.queued", "job.running", "job.cancelled"));
  EXPECT_THAT(files_in("."), UnorderedElementsAre("clip.mkv", "long.mkv"));
  const std::scoped_lock lock{mutex};
  EXPECT_THAT(calls, ElementsAre("cancelled"));
}

TEST_F(Cluster, ANodeThatCannotWriteAnOutputLeavesTheJobToOthers) {
  const ScratchFolder elsewhere;
  fs::copy_file(media / "clip.mkv", elsewhere / "clip.mkv");
  elsewhere.write("out", "a file, where the job needs a folder");
  const Service odd{elsewhere.path(), elsewhere.path(), {"--store", url, "--node-name", "odd"}};
  const Service& healthy = start("healthy");
  add_long_clip();
  const std::string blocker = healthy.submit(job_json("long.mkv", "long.mp4", slow_video));
  ASSERT_TRUE(healthy.under_way(blocker));
  const std::string job = healthy.submit(job_json("clip.mkv", "out/a.mp4"));
  EXPECT_TRUE(eventually(
      [&] { return odd.process.err().find(job.substr(job.rfind('/') + 1)) != std::string::npos; }));
  EXPECT_EQ(odd.request("POST", blocker + "/cancel").status, 200);
  EXPECT_EQ(text_at(odd.finished(job), "/node"), "healthy");
  EXPECT_EQ(probe("out/a.mp4", "nb_read_frames"), "50");
}

TEST_F(Cluster, AnInvalidClusterSettingIsNamed) {
  start("one");
  const auto serve = [&](const Words& flags) {
    return tidepool(Words{"serve", "--listen", "127.0.0.1:0", "--media-root", media.path(), "--state-dir",
                          state / "other"} +
                    flags);
  };
  const Exit twin = serve({"--store", url, "--node-name", "one"});
  EXPECT_NE(twin.status, 0);
  EXPECT_THAT(twin.err, HasSubstr("--node-name"));
  EXPECT_THAT(serve({"--role", "worker"}).err, HasSubstr("postgresql://"));
  EXPECT_THAT(serve({"--store", url, "--node-name", "a/b"}).err,
              testing::ContainsRegex("--node-name .*invalid_setting"));
  const Exit absent = serve({"--store", url + "_absent"});
  EXPECT_THAT(absent.err, testing::AllOf(HasSubstr("--store"), Not(HasSubstr(database().password()))));
}

}  // namespace
}  // namespace tidepool::test
