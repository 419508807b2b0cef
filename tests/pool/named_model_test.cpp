// Runs seeded random sequences of operations against a named budget, in processes that get killed.

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <random>

#include <sys/socket.h>

#include "pool/unique_fd.h"
#include "tests/pool/named_fixtures.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t limit = 1000;

class NamedModel : public testing::TestWithParam<unsigned>, public NamedBudgets {};

enum class Operation { set_floor, grow, shrink, cancel };

/// A member in another process that executes commands, and the figures that the budget should have for it.
class RemoteMember {
 public:
  RemoteMember() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
    socket_ = UniqueFd{ends[0]};
    const UniqueFd far{ends[1]};
    process_.emplace([&] { serve(far.get()); });
  }

  bool execute(Operation operation, std::uint64_t size) {
    const Command command{size, operation};
    bool done = false;
    EXPECT_EQ(::write(socket_.get(), &command, sizeof command), sizeof command);
    EXPECT_EQ(::read(socket_.get(), &done, 1), 1);
    return done;
  }

  [[nodiscard]] std::uint64_t allocated() const { return std::reduce(charges.begin(), charges.end()); }
  [[nodiscard]] std::uint64_t held() const { return std::max(floor, allocated()); }

  std::uint64_t floor = 0;
  std::vector<std::uint64_t> charges;

 private:
  struct Command {
    std::uint64_t size;
    Operation operation;
  };

  static void serve(int socket) {
    Budget budget = must(Budget::open("farm"));
    Reservation reservation = must(budget.reserve({"remote"}));
    std::vector<Charge> made;
    for (Command command{}; ::read(socket, &command, sizeof command) > 0;) {
      bool done = true;
      if (command.operation == Operation::set_floor) {
        done = reservation.set_floor(host_bytes(command.size)).has_value();
      } else if (command.operation == Operation::grow) {
        done = reservation.charge(host_bytes(command.size))
                   .map([&](Charge c) { made.push_back(std::move(c)); })
                   .has_value();
      } else if (command.operation == Operation::shrink) {
        made.pop_back();
      } else {
        std::stop_source stop;
        const Wait wait{1min, stop.get_token(), [&](const Error&) { stop.request_stop(); }};
        done = reservation.set_floor(host_bytes(command.size), wait).has_value();
      }
      if (::write(socket, &done, 1) != 1) {
        return;
      }
    }
  }

  UniqueFd socket_;
  std::optional<Forked> process_;
};

TEST_P(NamedModel, GrantsExactlyWhatFitsThroughResizesCancelsAndKills) {
  std::mt19937 random{GetParam()};
  Budget budget = join(limit);
  std::uint64_t size_now = limit;
  std::array<std::optional<RemoteMember>, 4> members;
  const auto total = [&] {
    return std::accumulate(members.begin(), members.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const auto& one) { return sum + (one ? one->held() : 0); });
  };
  for (int step = 0; step < 400; ++step) {
    SCOPED_TRACE(step);
    std::optional<RemoteMember>& slot = members[random() % members.size()];
    RemoteMember& member = slot ? *slot : slot.emplace();
    const std::uint64_t size = random() % 500;
    const auto fits = [&](std::uint64_t held) {
      return held <= member.held() || total() - member.held() + held <= size_now;
    };
    const std::uint64_t choice = random() % 20;
    if (choice < 7) {
      const bool granted = member.execute(choice < 4 ? Operation::set_floor : Operation::cancel, size);
      ASSERT_EQ(granted, fits(size));
      member.floor = granted ? size : member.floor;
    } else if (choice < 14) {
      const bool granted = member.execute(Operation::grow, size / 4);
      ASSERT_EQ(granted, fits(member.allocated() + size / 4));
      member.charges.resize(member.charges.size() + (granted ? 1 : 0), size / 4);
    } else if (choice < 18 && !member.charges.empty()) {
      member.execute(Operation::shrink, 0);
      member.charges.pop_back();
    } else if (choice == 18) {
      size_now = limit / 2 + size;
      budget.set_limits({Bytes{size_now}, {}});
    } else if (choice == 19) {
      slot.reset();
    }
    ASSERT_EQ(budget.snapshot().reserved, host_bytes(total()));
    ASSERT_TRUE(budget.snapshot().waiters.empty());
  }
  std::ranges::for_each(members, [](auto& member) { member.reset(); });
  EXPECT_TRUE(budget.snapshot().holders.empty());
}

/// The memory that racing jobs really use. Their processes share this object.
struct Usage {
  static constexpr std::size_t jobs = 4;

  std::array<std::atomic<std::uint64_t>, jobs> rounds{};
  /// Sixteen bits for each job, so that one load gives them all at one instant.
  std::atomic<std::uint64_t> bytes = 0;
  /// The mask of the jobs that are about to be killed, and may be dead already.
  std::atomic<std::uint64_t> being_killed = 0;
  std::atomic<int> times_over_limit = 0;
  std::atomic<int> timeouts = 0;

  static std::uint64_t mask(std::size_t job) { return std::uint64_t{0xffff} << (16 * job); }

  [[nodiscard]] std::uint64_t total_rounds() const {
    return std::accumulate(rounds.begin(), rounds.end(), std::uint64_t{0});
  }

  void set(std::size_t job, std::uint64_t size) {
    std::uint64_t all = bytes;
    while (!bytes.compare_exchange_weak(all, (all & ~mask(job)) | size << (16 * job))) {
    }
    // A killed job's figure is cleared before its mask bits are, so reading in this order never counts a dead
    // job.
    const std::uint64_t ignored = being_killed;
    std::uint64_t sum = 0;
    for (all = bytes & ~ignored & ~being_killed; all != 0; all >>= 16U) {
      sum += all & 0xffffU;
    }
    times_over_limit += sum > limit ? 1 : 0;
  }

  /// Runs one job: it waits for a floor, borrows, waits for a larger floor while holding the first, and ends.
  void run_job(std::size_t job, Budget& budget, std::mt19937& random) {
    const std::uint64_t first = 1 + random() % 500;
    auto reservation = budget.reserve({"job", host_bytes(first)}, {1min});
    timeouts += reservation ? 0 : 1;
    if (reservation) {
      set(job, first);
      const std::uint64_t more = first + random() % 300;
      if (const auto loan = reservation->charge(host_bytes(more))) {
        set(job, more);
        std::this_thread::yield();
        set(job, first);
      }
      const Result<> resized =
          reservation->set_floor(host_bytes(random() % 8 == 0 ? first * 2 : first), {1min});
      timeouts += resized || resized.error().is(errc::budget_deadlock) ? 0 : 1;
      set(job, 0);
    }
    ++rounds[job];
  }
};

TEST_P(NamedModel, ThreadsNeverExceedTheLimitOrHang) {
  const Budget budget = join(limit);
  Usage usage;
  std::array<std::jthread, Usage::jobs> threads;
  for (std::size_t job = 0; job < threads.size(); ++job) {
    // Two threads share a member, so that there are races both for its mutex and in the shared file.
    threads[job] = std::jthread{[&, job, own = job < 2 ? budget : join()]() mutable {
      std::mt19937 random{std::size_t{GetParam()} * 10 + job};
      for (int round = 0; round < 40; ++round) {
        usage.run_job(job, own, random);
      }
    }};
  }
  std::ranges::for_each(threads, &std::jthread::join);
  EXPECT_EQ(usage.times_over_limit, 0);
  EXPECT_EQ(usage.timeouts, 0);
  EXPECT_TRUE(budget.snapshot().holders.empty());
}

TEST_P(NamedModel, StaysConsistentWhenProcessesAreKilledAtAnyInstant) {
  Budget budget = join(limit);
  const auto usage = make_shared_across_fork<Usage>();
  std::mt19937 random{GetParam()};
  std::array<std::optional<Forked>, Usage::jobs> processes;
  for (std::size_t kills = 0; kills < 100; ++kills) {
    const std::size_t job = kills < Usage::jobs ? kills : random() % Usage::jobs;
    usage->being_killed |= Usage::mask(job);
    processes[job].reset();
    usage->bytes &= ~Usage::mask(job);
    usage->being_killed &= ~Usage::mask(job);
    processes[job].emplace([&, seed = random()] {
      std::mt19937 own_random{seed};
      for (Budget own = join();;) {
        usage->run_job(job, own, own_random);
      }
    });
    // Some kills follow at once, and may hit a process that is still joining. Others wait for a job to
    // finish.
    if (random() % 2 == 0) {
      ASSERT_TRUE(eventually([&, before = usage->total_rounds()] { return usage->total_rounds() > before; }));
    }
  }
  for (std::atomic<std::uint64_t>& rounds : usage->rounds) {
    EXPECT_TRUE(eventually([&, before = rounds.load()] { return rounds > before + 1; }));
  }
  usage->being_killed = ~std::uint64_t{0};
  std::ranges::for_each(processes, [](auto& process) { process.reset(); });
  EXPECT_EQ(usage->times_over_limit, 0);
  EXPECT_EQ(usage->timeouts, 0);
  EXPECT_TRUE(budget.reserve({"everything", host_bytes(limit)}));
}

INSTANTIATE_TEST_SUITE_P(Seeds, NamedModel, testing::Range(1U, 4U), testing::PrintToStringParamName());

}  // namespace
}  // namespace tidepool::test
