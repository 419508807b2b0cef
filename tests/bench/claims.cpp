// 32 nodes' stores on one PostgreSQL server, with a long queue and a short one. A missed target fails.
#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "service/node/queue_window.h"
#include "service/queue/postgres/store.h"
#include "tests/support/service/postgres_server.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using jobs::ClaimedTask;
using Clock = std::chrono::steady_clock;

constexpr int claimers = 32;
constexpr int rounds = 5;
constexpr int calls_a_round = 1000;
/// After so many jobs, their priorities and floors repeat.
constexpr int patterns = 300;

constexpr Bytes small_job = mib(50);
constexpr Bytes large_job = mib(500);

/// A database whose queue is brought back to its length after each measurement.
class Queue {
 public:
  Queue(PostgresServer& server, int length) : url_(server.new_database()) {
    for (int i = 0; i < claimers; ++i) {
      stores_.push_back(must(store::open_postgres_store(url_)));
    }
    submit(patterns, large_job, 2);
    copy_up_to(length);
  }

  /// Each of these returns its calls a second.
  double submit(int count, Bytes floor, int clients = claimers) {
    return rate(count, clients, [&](int node) {
      const int number = submitted_++;
      const std::string output = fmt::format("out/{}/{}.mp4", number % 100, number);
      jobs::Record record = jobs::Record::submitted(
          {{"in/film.mkv", Engine::automatic, {Output{output}}}, {{"order", std::to_string(number)}}});
      record.request.priority = floor == small_job ? -1 : number % 3;
      record.status.effective = Effective{.outputs = {{}}};
      record.status.memory.host.floor = floor + mib(number % 100);
      must(stores_[node]->enqueue(record, {}, {output}, SIZE_MAX));
    });
  }

  double claim() {
    const double claims = rate(calls_a_round, claimers, [&](int node) { keep(take(node, gib(1))); });
    std::vector<ClaimedTask> held = check_and_forget();
    std::atomic<std::size_t> next = 0;
    rate(calls_a_round, claimers, [&](int node) {
      ClaimedTask& claim = held.at(next++);
      must(stores_[node]->release(claim.task, claim.record));
    });
    return claims;
  }

  double run(Bytes room) {
    const double runs = rate(calls_a_round, claimers, [&](int node) {
      ClaimedTask claim = take(node, room);
      claim.record.start();
      must(stores_[node]->update(claim.task, claim.record));
      claim.record.finish({});
      must(stores_[node]->release(claim.task, claim.record));
      keep(std::move(claim));
    });
    check_and_forget();
    return runs;
  }

  /// What a node does each second when it has room for no job.
  double idle() {
    return rate(calls_a_round, claimers, [&](int node) {
      must(stores_[node]->heartbeat({name_of(node), "", std::string(500, 'x'), {}, 15s}));
      EXPECT_FALSE(must(stores_[node]->take_over(name_of(node), 15s)));
      EXPECT_TRUE(choices(node, {}).empty());
    });
  }

  /// Call it after a restart, so that connecting is not timed.
  void connect() {
    for (int node = 0; node < claimers; ++node) {
      must(stores_[node]->heartbeat({name_of(node), "", "", {}, 15s, true}));
      choices(node, {});
    }
  }

  [[nodiscard]] std::string length() const {
    return PostgresServer::sql(url_, "SELECT count(*) FROM tidepool_tasks WHERE node IS NULL");
  }

 private:
  /// Leaves the tables as submitting the rest would, in a fraction of the time. Each job has an id, a label
  /// and an output of its own.
  void copy_up_to(int length) {
    PostgresServer::sql(url_, fmt::format(R"(
      CREATE TEMPORARY TABLE copies AS
        SELECT n, (n - 1) % {0} + 1 AS original, left(md5(n::text), 24) AS id,
               'out/' || (n - 1) % 100 AS folder
        FROM generate_series({0} + 1, {1}) n;
      INSERT INTO tidepool_jobs (id, state, reply_version, created_at, document)
        SELECT c.id, state, reply_version, newest, replace(document, j.id, c.id)
        FROM copies c JOIN tidepool_jobs j ON sequence = original, tidepool_counters ORDER BY n;
      INSERT INTO tidepool_labels SELECT tidepool_label('order', (n - 1)::text::bytea), n FROM copies;
      INSERT INTO tidepool_tasks (sequence, id, state, rank, created_at, engine, host_floor, device_floor)
        SELECT n, c.id, state, rank, newest, engine, host_floor, device_floor
        FROM copies c JOIN tidepool_tasks ON sequence = original, tidepool_counters ORDER BY n;
      INSERT INTO tidepool_paths SELECT sha256(path::bytea), whole, n FROM copies,
        LATERAL (VALUES ('out', false), (folder, false), (folder || '/' || n - 1 || '.mp4', true)) p (path, whole);
      DELETE FROM tidepool_events;
      INSERT INTO tidepool_events SELECT sequence, 'job.queued', created_at, id, document FROM tidepool_jobs
        WHERE sequence > {1} - {2};
      UPDATE tidepool_counters SET last_event = {1}, queued = {1})",
                                          patterns, length, jobs::events_kept));
    // The server would have done so while a queue grew.
    PostgresServer::sql(url_, "VACUUM ANALYZE");
    submitted_ = length;
  }

  static std::string name_of(int node) { return fmt::format("node-{}", node); }

  static double rate(int count, int clients, const std::function<void(int)>& call) {
    std::atomic<int> left = count;
    std::vector<std::future<void>> nodes;
    nodes.reserve(clients);
    const Clock::time_point start = Clock::now();
    for (int node = 0; node < clients; ++node) {
      nodes.push_back(std::async(std::launch::async, [&, node] {
        while (left-- > 0) {
          call(node);
        }
      }));
    }
    for (std::future<void>& node : nodes) {
      node.get();
    }
    return count / std::chrono::duration<double>{Clock::now() - start}.count();
  }

  /// The tasks that fit `room`, found as a node finds them: in the front of the line, or else among the first
  /// of each shape.
  std::vector<jobs::TaskId> choices(int node, Bytes room) {
    std::vector<jobs::TaskId> ids;
    const auto add = [&](const std::vector<jobs::Task>& tasks) {
      for (const jobs::Task& task : tasks) {
        if (task.need.floors.host <= room && ids.size() < jobs::QueueWindow::width) {
          ids.push_back(task.id());
        }
      }
    };
    add(must(stores_[node]->front(jobs::QueueWindow::width)));
    if (ids.empty()) {
      add(must(stores_[node]->first_of_each_shape()));
    }
    return ids;
  }

  ClaimedTask take(int node, Bytes room) {
    while (true) {
      if (std::optional<ClaimedTask> claim =
              must(stores_[node]->claim(choices(node, room), name_of(node), 1h))) {
        return std::move(*claim);
      }
    }
  }

  void keep(ClaimedTask claim) {
    const std::scoped_lock lock{mutex_};
    claims_.push_back(std::move(claim));
  }

  std::vector<ClaimedTask> check_and_forget() {
    std::set<std::string> ids;
    for (const ClaimedTask& claim : claims_) {
      EXPECT_TRUE(ids.insert(claim.record.id).second) << claim.record.id << " was claimed twice";
    }
    return std::exchange(claims_, {});
  }

  std::string url_;
  std::vector<std::unique_ptr<jobs::JobQueue>> stores_;
  std::atomic<int> submitted_ = 0;
  std::mutex mutex_;
  std::vector<ClaimedTask> claims_;
};

TEST(Claims, AreAsQuickInALongQueue) {
  // The queues are filled without waiting for the disk.
  PostgresServer server{{"max_connections=200"}};
  std::array<Queue, 2> queues{Queue{server, 100'000}, Queue{server, 10'000}};
  ::sync();
  server.restart({"fsync=on"});
  ::sync();

  constexpr std::array names{"claim", "claim, start and finish", "submit",
                             "the same cycle, behind larger jobs", "heartbeat and fruitless poll"};
  std::array<std::array<std::vector<double>, 2>, names.size()> rates;
  for (int round = 0; round < rounds; ++round) {
    for (const int which : {round % 2, 1 - round % 2}) {
      Queue& queue = queues.at(which);
      queue.connect();
      rates[0].at(which).push_back(queue.claim());
      rates[1].at(which).push_back(queue.run(gib(1)));
      rates[2].at(which).push_back(queue.submit(calls_a_round, large_job));
      queue.submit(calls_a_round, small_job);
      rates[3].at(which).push_back(queue.run(large_job - mib(1)));
      rates[4].at(which).push_back(queue.idle());
      fmt::print("round {} with {:>6} queued:", round + 1, queue.length());
      for (const auto& row : rates) {
        fmt::print("{:>8.0f}", row.at(which).back());
      }
      fmt::print("\n");
      std::fflush(stdout);
    }
  }
  EXPECT_EQ(queues[0].length(), "100000");
  EXPECT_EQ(queues[1].length(), "10000");

  fmt::print("{:<36}{:>10}{:>10}{:>8}\n", "a second, with this many queued", "100,000", "10,000", "ratio");
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::ranges::for_each(rates.at(i), std::ranges::sort);
    const double in_long = rates.at(i)[0][rounds / 2];
    const double in_short = rates.at(i)[1][rounds / 2];
    fmt::print("{:<36}{:>10.0f}{:>10.0f}{:>8.2f}\n", names.at(i), in_long, in_short, in_short / in_long);
    EXPECT_LE(in_short / in_long, 2) << names.at(i);
  }
}

}  // namespace
}  // namespace tidepool::test
