// Runs seeded random sequences of operations against a budget, and compares it with a simple model.

#include <atomic>
#include <random>
#include <thread>

#include <gtest/gtest.h>
#include <tidepool/pool/budget.h>

namespace tidepool {
namespace {

constexpr std::uint64_t limit = 1000;

Demand host_bytes(std::uint64_t bytes) { return {Domain::host(), Bytes{bytes}}; }

/// A holder, and the figures that the budget should have for it.
struct Holder {
  std::optional<Reservation> reservation;
  std::uint64_t floor = 0;
  std::vector<std::pair<Charge, std::uint64_t>> charges;

  [[nodiscard]] std::uint64_t allocated() const {
    std::uint64_t sum = 0;
    for (const auto& charge : charges) {
      sum += charge.second;
    }
    return sum;
  }
  [[nodiscard]] std::uint64_t held() const { return std::max(floor, allocated()); }
};

class BudgetModel : public testing::TestWithParam<unsigned> {};

TEST_P(BudgetModel, GrantsExactlyWhatFitsAndLeaksNothing) {
  std::mt19937 random{GetParam()};
  Budget budget{Limits{Bytes{limit}, Bytes{}}};
  std::vector<Holder> holders(5);
  const auto total = [&] {
    std::uint64_t sum = 0;
    for (const Holder& holder : holders) {
      sum += holder.held();
    }
    return sum;
  };

  for (int step = 0; step < 2000; ++step) {
    Holder& holder = holders[random() % holders.size()];
    const std::uint64_t room = limit - (total() - holder.held());
    const std::uint64_t size = random() % 400;
    if (!holder.reservation) {
      holder.charges.clear();
      holder.reservation = *budget.reserve({"holder"});
    }
    switch (random() % 8) {
      case 0:
      case 1:
        ASSERT_EQ(holder.reservation->set_floor(host_bytes(size)).has_value(), size <= room)
            << "step " << step;
        holder.floor = size <= room ? size : holder.floor;
        break;
      case 2:
        holder.reservation.reset();
        holder.floor = 0;
        break;
      case 3:
      case 4:
        if (!holder.charges.empty()) {
          holder.charges.erase(holder.charges.begin());
        }
        break;
      default: {
        auto charge = holder.reservation->charge(host_bytes(size / 4));
        ASSERT_EQ(charge.has_value(), holder.allocated() + size / 4 <= room) << "step " << step;
        if (charge) {
          holder.charges.emplace_back(std::move(*charge), size / 4);
        }
      }
    }
    ASSERT_EQ(budget.snapshot().reserved, host_bytes(total())) << "step " << step;
  }
  holders.clear();
  EXPECT_TRUE(budget.snapshot().reserved.empty());
  EXPECT_TRUE(budget.snapshot().allocated.empty());
}

TEST_P(BudgetModel, ThreadsThatWaitForWholeFloorsAllFinishWithinTheLimit) {
  Budget budget{Limits{Bytes{limit}, Bytes{}}};
  std::atomic<std::uint64_t> in_use = 0;
  std::vector<std::jthread> jobs;
  jobs.reserve(4);
  for (unsigned job = 0; job < 4; ++job) {
    jobs.emplace_back([&, random = std::mt19937{GetParam() * 10 + job}]() mutable {
      for (int round = 0; round < 100; ++round) {
        const std::uint64_t size = 1 + random() % limit;
        auto floor = budget.reserve({"job", host_bytes(size)}, {std::chrono::minutes{1}});
        ASSERT_TRUE(floor);
        const auto charge = floor->charge(host_bytes(size));
        ASSERT_TRUE(charge);
        EXPECT_LE(in_use += size, limit);
        std::this_thread::yield();
        in_use -= size;
      }
    });
  }
  jobs.clear();
  EXPECT_TRUE(budget.snapshot().reserved.empty());
  EXPECT_LE(budget.snapshot().peak_allocated[Domain::host()], Bytes{limit});
}

INSTANTIATE_TEST_SUITE_P(Seeds, BudgetModel, testing::Range(1U, 5U), testing::PrintToStringParamName());

}  // namespace
}  // namespace tidepool
