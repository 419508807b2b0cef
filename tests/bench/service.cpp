// The serving process with a long history. A missed target fails its case.
#include <algorithm>
#include <csignal>
#include <deque>
#include <random>

#include <fmt/format.h>

#include "service/queue/forms.h"
#include "service/queue/postgres/store.h"
#include "service/queue/sqlite/store.h"
#include "tests/api/running_server.h"
#include "tests/e2e/harness.h"
#include "tests/support/service/event_reader.h"
#include "tests/support/service/postgres_server.h"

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
      must(store->enqueue(job, jobs::Idempotency{job.id, wire::print(wire::to_json(job.request))}));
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

/// The processor time of all of a process's threads, including those that have ended, in milliseconds.
double processor_time_of(const Process& process) {
  clockid_t clock = 0;
  timespec time{};
  EXPECT_TRUE(::clock_getcpuclockid(process.pid(), &clock) == 0 && ::clock_gettime(clock, &time) == 0);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

class ServiceBench : public EndToEnd {
 protected:
  using Timings = std::map<std::string, std::vector<double>>;

  [[nodiscard]] jobs::Record real_job() const {
    const ScratchFolder folder;
    const std::string id = [&] {
      const Service service{media.path(), folder.path()};
      return text_at(service.finished(service.submit(job_json("clip.mkv", "a.mp4"))), "/id");
    }();
    return must(must(store::open_sqlite_store(folder / "jobs.sqlite"))->get(id));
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

  /// The serving process's processor time for one submission, with that many jobs queued. One job runs, and
  /// leaves a slot free but too little memory for the others, so every submission reaches admission. Each
  /// queued job has a different floor. `url` is that of an empty PostgreSQL database, or empty for SQLite.
  [[nodiscard]] double submission_cost(jobs::Record job, std::size_t queued, const std::string& url) const {
    const ScratchFolder folder;
    const std::string video = R"("height": 720, "speed": "slower", "lookahead": 60, "threads": 1)";
    const auto plan =
        json_of(tidepool({"plan", "long.mkv", "a.mp4", "--json", "--engine", "software", "--height", "720",
                          "--speed", "slower", "--lookahead", "60", "--threads", "1"}));
    const Bytes floor{number_at(plan, "/memory/host/floor_bytes")};
    {
      const auto store = must(url.empty() ? store::open_sqlite_store(folder / "jobs.sqlite")
                                          : store::open_postgres_store(url));
      const jobs::Status status = job.status;
      for (std::size_t i = 0; i < queued; ++i) {
        job = jobs::Record::create(job.request);
        job.request.outputs.at(0).path = fmt::format("queued/{}.mp4", i);
        job.status = status;
        job.status.memory.host.floor = floor + Bytes{i};
        must(store->enqueue(job, {}, {job.request.outputs.at(0).path}));
      }
      job = jobs::Record::create(must(wire::parse_as<Job>(job_json("long.mkv", "long.mp4", video))));
      job.request.priority = 1;
      job.status = status;
      job.status.memory.host.floor = floor;
      must(store->enqueue(job));
    }
    const Words flags{"--max-jobs", "2", "--budget",
                      fmt::format("{}M", floor.count() * 3 / 2 / mib(1).count())};
    const Service service{media.path(), folder.path(), url.empty() ? flags : flags + Words{"--store", url}};
    EXPECT_TRUE(service.under_way("/v1/jobs/" + job.id));

    constexpr int count = 40;
    double total = 0;
    for (int i = 0; i < count; ++i) {
      const double before = processor_time_of(service.process);
      const std::string added = service.submit(job_json("clip.mkv", fmt::format("new/{}.mp4", i), video));
      // A node of a cluster answers before it has looked at its queue.
      std::this_thread::sleep_for(20ms);
      total += processor_time_of(service.process) - before;
      EXPECT_TRUE(eventually([&] { return text_at(service.get(added), "/waiting/reason") == "memory"; }));
      EXPECT_EQ(service.request("POST", added + "/cancel").status, 200);
      std::this_thread::sleep_for(20ms);
    }
    return total / count;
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

TEST_F(ServiceBench, SubmissionsInALongQueue) {
  add_long_clip();
  const jobs::Record job = real_job();
  PostgresServer server;
  fmt::print("{:34} {:>8} {:>8}\n", "processor ms for one submission", "none", "5,000");
  for (const bool shared : {false, true}) {
    const double with_none = submission_cost(job, 0, shared ? server.new_database() : "");
    const double with_many = submission_cost(job, 5000, shared ? server.new_database() : "");
    fmt::print("{:34} {:8.2f} {:8.2f}  ratio {:.2f}\n", shared ? "PostgreSQL" : "SQLite", with_none,
               with_many, with_many / with_none);
    EXPECT_LE(with_many, 2 * with_none);
  }
}

// Each client asks for many lists of about 2 MiB at once, which is more than its socket holds, and reads
// none.
TEST_F(ServiceBench, GetsBesideUnreadLists) {
  const History history{real_job(), few};
  const Service service{media.path(), history.folder.path()};
  std::string lists;
  for (int i = 0; i < 8; ++i) {
    lists += fmt::format("GET /v1/jobs?limit=1000 HTTP/1.1\r\nHost: {}\r\n\r\n", service.url().substr(7));
  }
  std::deque<HttpClient> stalled;
  HttpClient client{service.url()};
  std::vector<double> times;
  for (int i = 0; i < 400; ++i) {
    if (i % 10 == 0) {
      stalled.emplace_back(service.url()).send(lists);
    }
    std::this_thread::sleep_for(5ms);
    const Clock::time_point start = Clock::now();
    ASSERT_EQ(client.request("GET", "/v1/jobs/" + history.ids[random() % few]).status, 200);
    times.push_back(std::chrono::duration<double, std::milli>{Clock::now() - start}.count());
  }
  fmt::print("get, beside {} clients that read no list: median {:.2f} ms, 99th percentile {:.2f} ms\n",
             stalled.size(), percentile(times, 0.5), percentile(times, 0.99));
  EXPECT_LT(percentile(times, 0.99), 20);
}

TEST_F(ServiceBench, Footprint) {
  ASSERT_EQ(run({"ffmpeg", "-i", "clip.mkv", "-an", "-frames:v", "5", "-s", "64x48", "tiny.mkv"}).status, 0);
  const History history{real_job(), many};
  const RunningServer receiver{[](const http::ServerRequest& /*call*/) {
    return http::Work{http::Executor::immediate, [] { return http::Response{204}; }};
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
