// The serving process with a long history. A missed target fails its case.
#include <algorithm>
#include <csignal>
#include <deque>
#include <random>

#include <fmt/format.h>

#include "service/queue/forms.h"
#include "service/queue/sqlite/store.h"
#include "tests/api/running_server.h"
#include "tests/e2e/harness.h"
#include "tests/support/service/event_reader.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t few = 10'000;
constexpr std::size_t many = 100'000;

/// A store of finished jobs, a second apart, that are copies of a real one. Nine in ten succeeded. Each has
/// one of ten teams and an order of its own.
struct History {
  History(jobs::Record job, std::size_t count) : start(job.created_at - std::chrono::seconds{count}) {
    // In memory, where a hundred thousand commits take seconds.
    const fs::path quick = "/dev/shm" / folder.path().filename();
    fs::create_directory(quick);
    auto store = must(store::open_sqlite_store(quick / "jobs.sqlite"));
    std::mt19937 random{count};
    for (std::size_t i = 0; i < count; ++i) {
      job.id = ids.emplace_back(jobs::Record::create({}).id);
      job.state = random() % 10 == 0 ? jobs::State::cancelled : jobs::State::succeeded;
      job.labels = {{"team", std::to_string(random() % 10)}, {"order", std::to_string(i)}};
      job.finished_at = job.started_at = job.created_at = start + std::chrono::seconds{i};
      must(store->insert(job, jobs::Idempotency{job.id, wire::print(wire::to_json(job.request))}));
    }
    store.reset();
    fs::copy_file(quick / "jobs.sqlite", folder / "jobs.sqlite");
    fs::remove_all(quick);
    ::sync();
  }

  ScratchFolder folder;
  jobs::Time start;
  std::vector<std::string> ids;
};

struct Probe {
  std::string name;
  std::string target;
};

/// One request of each kind, at a random place in the history. Pages have the default 100 jobs.
std::vector<Probe> probes(const History& history, std::mt19937& random) {
  const std::size_t at = 2000 + random() % (history.ids.size() - 2000);
  const std::string page = fmt::format("/v1/jobs?cursor={}", at);
  return {
      {"get", "/v1/jobs/" + history.ids[at]},
      {"list, the first page", "/v1/jobs"},
      {"list, any page", page},
      {"list by state", page + "&state=cancelled,failed"},
      {"list by a common label", fmt::format("{}&label=team={}", page, at % 10)},
      {"list by state and a rare label", fmt::format("/v1/jobs?state=succeeded&label=order={}", at)},
      {"list by state and a common label", fmt::format("/v1/jobs?state=cancelled&label=team={}", at % 10)},
      {"list by labels that no job shares", "/v1/jobs?label=team=1&label=team=2"},
      {"list by time",
       "/v1/jobs?created_before=" + wire::print_time(history.start + std::chrono::seconds{at})}};
}

double percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<std::size_t>(share * static_cast<double>(values.size())));
}

struct Footprint {
  double mebibytes = 0;
  std::ptrdiff_t files = 0;
};

/// From the kernel, once connections and workers have had time to go.
Footprint footprint_of(const Service& service) {
  std::this_thread::sleep_for(3s);
  const fs::path process = fs::path{"/proc"} / std::to_string(service.process.pid());
  const std::string status = contents_of(process / "status");
  return {std::stod(status.substr(status.find("VmRSS:") + 6)) / 1024,
          std::distance(fs::directory_iterator{process / "fd"}, {})};
}

class ServiceBench : public EndToEnd {
 protected:
  using Timings = std::map<std::string, std::vector<double>>;

  [[nodiscard]] jobs::Record real_job() const {
    const Service service{media.path(), state.path()};
    return must(wire::decode<jobs::Record>(service.finished(service.submit(job_json("clip.mkv", "a.mp4")))));
  }

  /// Times requests, one at a time, while two transcodes use every processor.
  void time_requests(const History& history, Timings& timings) {
    const Service service{media.path(), history.folder.path(), {"--max-jobs", "2"}};
    const std::string video = R"("height": 1080, "speed": "slow")";
    const Words running{service.submit(job_json("long.mkv", "1.mp4", video)),
                        service.submit(job_json("long.mkv", "2.mp4", video))};
    ASSERT_TRUE(service.under_way(running[0]) && service.under_way(running[1]));
    HttpClient client{service.url()};
    for (int i = 0; i < 200; ++i) {
      for (const Probe& probe : probes(history, random)) {
        std::this_thread::sleep_for(5ms);
        const Clock::time_point start = Clock::now();
        const Reply reply = client.request("GET", probe.target);
        timings[probe.name].push_back(
            std::chrono::duration<double, std::milli>{Clock::now() - start}.count());
        ASSERT_EQ(reply.status, 200) << reply.body;
      }
    }
    for (const std::string& job : running) {
      EXPECT_EQ(text_at(service.get(job), "/state"), "running");
      const Clock::time_point start = Clock::now();
      EXPECT_EQ(service.request("POST", job + "/cancel").status, 200);
      slowest_cancel = std::max(slowest_cancel, Clock::now() - start);
    }
    largest = std::max(largest, footprint_of(service).mebibytes);
  }

  /// Each job has a key, labels and a webhook, and is followed to its end.
  static void run_jobs(const Service& service, const std::string& hook, int first, int last) {
    std::deque<std::string> under_way;
    for (int i = first; i < last || !under_way.empty(); ++i) {
      if (i < last) {
        const std::string job = job_json("tiny.mkv", fmt::format("out/{}.mp4", i), R"("speed": "ultrafast")");
        const std::string body =
            fmt::format(R"({{"labels": {{"n": "{}"}}, "webhook": "{}", {})", i, hook, job.substr(1));
        under_way.push_back(
            service.request("POST", "/v1/jobs", body, fmt::format("Idempotency-Key: {}\r\n", i))
                .headers.at("location"));
      }
      if (under_way.size() > 2 || i >= last) {
        ASSERT_EQ(text_at(service.finished(under_way.front()), "/outputs/0/frames"), "5");
        ASSERT_TRUE(eventually(
            [&] { return text_at(service.get(under_way.front()), "/webhook/state") == "delivered"; }));
        under_way.pop_front();
      }
    }
  }

  std::mt19937 random{std::random_device{}()};
  Clock::duration slowest_cancel{};
  double largest = 0;
};

TEST_F(ServiceBench, Latency) {
  add_long_clip();
  const jobs::Record job = real_job();
  const History small{job, few};
  const History large{job, many};
  Timings of_small;
  Timings of_large;
  for (int round = 0; round < 4; ++round) {
    time_requests(small, of_small);
    time_requests(large, of_large);
  }
  fmt::print("{:34} {:>17} {:>17}\n", "median and 99th percentile, ms", few, many);
  for (const auto& [name, times] : of_large) {
    const double before = percentile(of_small[name], 0.99);
    const double after = percentile(times, 0.99);
    fmt::print("{:34} {:8.2f} {:8.2f} {:8.2f} {:8.2f}  ratio {:.2f}\n", name, percentile(of_small[name], 0.5),
               before, percentile(times, 0.5), after, after / before);
    EXPECT_LT(after, 20) << name;
    EXPECT_LE(after, 2 * before) << name;
  }
  fmt::print("idle after the requests: {:.1f} MiB; the slowest cancel: {} ms\n", largest,
             slowest_cancel / 1ms);
  EXPECT_LT(largest, 40);
  EXPECT_LT(slowest_cancel, 2s);
}

TEST_F(ServiceBench, Footprint) {
  ASSERT_EQ(run({"ffmpeg", "-i", "clip.mkv", "-an", "-frames:v", "5", "-s", "64x48", "tiny.mkv"}).status, 0);
  const History history{real_job(), many};
  const RunningServer receiver{[](const http::Request& /*call*/) {
    return http::Work{http::Lane::immediate, [] { return http::Response{204}; }};
  }};
  Service service{
      media.path(),
      history.folder.path(),
      {"--webhook-hosts", receiver.url().substr(7), "--webhook-secret-file", state.write("secret", "hush")}};
  const std::jthread listener{[&] { EventReader{service.url(), ""}.all(); }};

  constexpr int step = 250;
  std::vector<Footprint> seen;
  for (int done = 0; done <= 5 * step && !HasFailure(); done += step) {
    run_jobs(service, receiver.url(), std::max(done - step, 0), done);
    seen.push_back(footprint_of(service));
    fmt::print("after {:4} jobs: {:.1f} MiB, {} open files\n", done, seen.back().mebibytes,
               seen.back().files);
  }
  service.process.signal(SIGTERM);
  EXPECT_LT(seen.back().mebibytes, 40);
  // The first jobs fill SQLite's caches, and the thousand after them must add nothing.
  EXPECT_LT(seen.back().mebibytes - seen.at(1).mebibytes, 1);
  EXPECT_EQ(seen.back().files, seen.at(1).files);
}

}  // namespace
}  // namespace tidepool::test
