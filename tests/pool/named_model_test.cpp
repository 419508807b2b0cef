// Seeded random sequences against a named budget, by real processes that are really killed.

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <random>

#include <sys/mman.h>
#include <sys/socket.h>

#include "pool/unique_fd.h"
#include "tests/pool/members.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t limit = 1000;

class NamedModel : public testing::TestWithParam<unsigned>, public NamedBudgets {};

enum class Verb { set_floor, grow, shrink, cancel };

/// A process that does as it is told, and what the budget should know of it.
class Puppet {
 public:
  Puppet() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
    socket_ = UniqueFd{ends[0]};
    const UniqueFd far{ends[1]};
    process_.emplace([&] { obey(far.get()); });
  }

  bool tell(Verb verb, std::uint64_t size) {
    const Order order{size, verb};
    bool done = false;
    EXPECT_EQ(::write(socket_.get(), &order, sizeof order), sizeof order);
    EXPECT_EQ(::read(socket_.get(), &done, 1), 1);
    return done;
  }

  [[nodiscard]] std::uint64_t allocated() const { return std::reduce(charges.begin(), charges.end()); }
  [[nodiscard]] std::uint64_t held() const { return std::max(floor, allocated()); }

  std::uint64_t floor = 0;
  std::vector<std::uint64_t> charges;

 private:
  struct Order {
    std::uint64_t size;
    Verb verb;
  };

  static void obey(int socket) {
    Budget budget = must(Budget::open("farm"));
    Reservation reservation = must(budget.reserve({"puppet"}));
    std::vector<Charge> made;
    for (Order order{}; ::read(socket, &order, sizeof order) > 0;) {
      bool done = true;
      if (order.verb == Verb::set_floor) {
        done = reservation.set_floor(host_bytes(order.size)).has_value();
      } else if (order.verb == Verb::grow) {
        done = reservation.charge(host_bytes(order.size))
                   .map([&](Charge c) { made.push_back(std::move(c)); })
                   .has_value();
      } else if (order.verb == Verb::shrink) {
        made.pop_back();
      } else {
        std::stop_source stop;
        const Wait wait{1min, stop.get_token(), [&](const Error&) { stop.request_stop(); }};
        done = reservation.set_floor(host_bytes(order.size), wait).has_value();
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
  std::array<std::optional<Puppet>, 4> puppets;
  const auto total = [&] {
    return std::accumulate(puppets.begin(), puppets.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const auto& one) { return sum + (one ? one->held() : 0); });
  };
  for (int step = 0; step < 400; ++step) {
    SCOPED_TRACE(step);
    std::optional<Puppet>& slot = puppets[random() % puppets.size()];
    Puppet& puppet = slot ? *slot : slot.emplace();
    const std::uint64_t size = random() % 500;
    const auto fits = [&](std::uint64_t held) {
      return held <= puppet.held() || total() - puppet.held() + held <= size_now;
    };
    const std::uint64_t choice = random() % 20;
    if (choice < 7) {
      const bool granted = puppet.tell(choice < 4 ? Verb::set_floor : Verb::cancel, size);
      ASSERT_EQ(granted, fits(size));
      puppet.floor = granted ? size : puppet.floor;
    } else if (choice < 14) {
      const bool granted = puppet.tell(Verb::grow, size / 4);
      ASSERT_EQ(granted, fits(puppet.allocated() + size / 4));
      puppet.charges.resize(puppet.charges.size() + (granted ? 1 : 0), size / 4);
    } else if (choice < 18 && !puppet.charges.empty()) {
      puppet.tell(Verb::shrink, 0);
      puppet.charges.pop_back();
    } else if (choice == 18) {
      size_now = limit / 2 + size;
      budget.set_limits({Bytes{size_now}, {}});
    } else if (choice == 19) {
      slot.reset();
    }
    ASSERT_EQ(budget.snapshot().reserved, host_bytes(total()));
    ASSERT_TRUE(budget.snapshot().waiters.empty());
  }
  std::ranges::for_each(puppets, [](auto& puppet) { puppet.reset(); });
  EXPECT_TRUE(budget.snapshot().holders.empty());
}

/// What racing jobs really use, in memory that their processes share.
struct Usage {
  static constexpr std::size_t jobs = 4;

  std::array<std::atomic<std::uint64_t>, jobs> rounds{};
  /// Sixteen bits for each job, so that one load gives them all at one instant.
  std::atomic<std::uint64_t> bytes = 0;
  /// Bits of the jobs that are about to be killed, and may be dead already.
  std::atomic<std::uint64_t> doomed = 0;
  std::atomic<int> overdrafts = 0;
  std::atomic<int> timeouts = 0;

  static std::uint64_t mask(std::size_t job) { return std::uint64_t{0xffff} << (16 * job); }

  void set(std::size_t job, std::uint64_t size) {
    std::uint64_t all = bytes;
    while (!bytes.compare_exchange_weak(all, (all & ~mask(job)) | size << (16 * job))) {
    }
    // A job's figure is cleared before it is forgiven, so this order cannot count a dead one.
    const std::uint64_t ignored = doomed;
    std::uint64_t sum = 0;
    for (all = bytes & ~ignored & ~doomed; all != 0; all >>= 16U) {
      sum += all & 0xffffU;
    }
    overdrafts += sum > limit ? 1 : 0;
  }

  /// One job's life: wait for a floor, borrow, wait for a larger floor with the first in hand, and end.
  void live(std::size_t job, Budget& budget, std::mt19937& random) {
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

TEST_P(NamedModel, ThreadsNeverExceedTheLimitAndNeverStick) {
  const Budget budget = join(limit);
  Usage usage;
  std::array<std::jthread, Usage::jobs> threads;
  for (std::size_t job = 0; job < threads.size(); ++job) {
    // Two threads to a member, so that both the lock and the board are raced for.
    threads[job] = std::jthread{[&, job, own = job < 2 ? budget : join()]() mutable {
      std::mt19937 random{std::size_t{GetParam()} * 10 + job};
      for (int round = 0; round < 40; ++round) {
        usage.live(job, own, random);
      }
    }};
  }
  std::ranges::for_each(threads, &std::jthread::join);
  EXPECT_EQ(usage.overdrafts, 0);
  EXPECT_EQ(usage.timeouts, 0);
  EXPECT_TRUE(budget.snapshot().holders.empty());
}

TEST_P(NamedModel, ProcessesKilledAtAnyInstantLeaveItWhole) {
  Budget budget = join(limit);
  const std::unique_ptr<Usage, void (*)(Usage*)> usage{
      new (::mmap(nullptr, sizeof(Usage), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Usage,
      [](Usage* memory) { ::munmap(memory, sizeof(Usage)); }};
  std::mt19937 random{GetParam()};
  std::array<std::optional<Forked>, Usage::jobs> processes;
  for (std::size_t kills = 0; kills < 100; ++kills) {
    const std::size_t job = kills < Usage::jobs ? kills : random() % Usage::jobs;
    usage->doomed |= Usage::mask(job);
    processes[job].reset();
    usage->bytes &= ~Usage::mask(job);
    usage->doomed &= ~Usage::mask(job);
    processes[job].emplace([&, seed = random()] {
      std::mt19937 own_random{seed};
      for (Budget own = join();;) {
        usage->live(job, own, own_random);
      }
    });
    std::this_thread::sleep_for(std::chrono::microseconds{random() % 4000});
  }
  for (std::atomic<std::uint64_t>& rounds : usage->rounds) {
    EXPECT_TRUE(eventually([&, before = rounds.load()] { return rounds > before + 1; }));
  }
  usage->doomed = ~std::uint64_t{0};
  std::ranges::for_each(processes, [](auto& process) { process.reset(); });
  EXPECT_EQ(usage->overdrafts, 0);
  EXPECT_EQ(usage->timeouts, 0);
  EXPECT_TRUE(budget.reserve({"everything", host_bytes(limit)}));
}

INSTANTIATE_TEST_SUITE_P(Seeds, NamedModel, testing::Range(1U, 4U), testing::PrintToStringParamName());

}  // namespace
}  // namespace tidepool::test
