// Tests competition between holders: queue order, loans, deadlocks and unplanned memory.

#include <atomic>
#include <future>

#include <gmock/gmock.h>

#include "tests/pool/named_fixtures.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Sharing : public testing::Test, public NamedBudgets {
 protected:
  /// Each holder is a separate member, as it would be in another process.
  static Reservation hold(const char* name, std::uint64_t floor) {
    return must(join().reserve({name, host_bytes(floor)}));
  }
  static std::string attempt(std::uint64_t floor) {
    return error_of(join().reserve({"newcomer", host_bytes(floor)})).code;
  }

  Budget budget = join(100);
};

TEST_F(Sharing, NewRequestsOvertakeAWaiterOnlyIfTheyLeaveRoomForIt) {
  std::optional running = hold("running", 40);
  Reservation large = hold("large", 0);
  ASSERT_FALSE(large.ask_for_floor(host_bytes(70)));
  const Reservation small = hold("small", 20);
  EXPECT_EQ(attempt(10), "none");
  const Error refused = error_of(join().reserve({"late", host_bytes(11)}));
  ASSERT_EQ(refused.code, "budget_busy");
  EXPECT_EQ(refused.shortfall->available, Bytes{10});
  EXPECT_THAT(refused.message, testing::AllOf(HasSubstr("large"), HasSubstr("70 B")))
      << "it names the waiter";
  running.reset();
  EXPECT_TRUE(large.ask_for_floor(host_bytes(70)));
  EXPECT_TRUE(budget.snapshot().waiters.empty());
}

TEST_F(Sharing, WaitersAreGrantedInRequestOrder) {
  std::optional running = hold("running", 100);
  Reservation first = hold("first", 0);
  Reservation second = hold("second", 0);
  ASSERT_FALSE(first.ask_for_floor(host_bytes(60)));
  ASSERT_FALSE(second.ask_for_floor(host_bytes(60)));
  running.reset();
  EXPECT_FALSE(second.ask_for_floor(host_bytes(60)));
  EXPECT_TRUE(first.ask_for_floor(host_bytes(60)));
}

TEST_F(Sharing, AMemberOrdersItsOwnRequests) {
  const Reservation running = hold("running", 40);
  Reservation line = must(budget.reserve({"line"}));
  ASSERT_FALSE(line.ask_for_floor(host_bytes(100)));
  EXPECT_EQ(attempt(10), "budget_busy");
  EXPECT_TRUE(budget.reserve({"gap filler", host_bytes(10)}));
  must(line.set_floor({}));
  EXPECT_EQ(attempt(10), "none");
}

TEST_F(Sharing, LoansAreRecalledOnlyWhenThatLetsTheWaiterIn) {
  Reservation pool = hold("pool", 40);
  const Charge frames = must(pool.charge(host_bytes(60)));
  Reservation waiter = hold("waiter", 0);
  EXPECT_FALSE(pool.recalled());
  ASSERT_FALSE(waiter.ask_for_floor(host_bytes(61)));
  EXPECT_FALSE(pool.recalled());
  ASSERT_FALSE(waiter.ask_for_floor(host_bytes(60)));
  EXPECT_TRUE(pool.recalled());
}

TEST_F(Sharing, ALoweredLimitRecallsLoans) {
  Reservation pool = hold("pool", 40);
  std::optional frames = must(pool.charge(host_bytes(60)));
  budget.set_limits({Bytes{50}, {}});
  EXPECT_TRUE(pool.recalled());
  frames.reset();
  EXPECT_FALSE(pool.recalled());
}

TEST_F(Sharing, InADeadlockTheLatestRequestFails) {
  Reservation first = hold("first", 40);
  std::optional second = hold("second", 40);
  auto grown = std::async(std::launch::async, [&] { return first.set_floor(host_bytes(70), {1min}); });
  ASSERT_TRUE(eventually([&] { return budget.snapshot().waiters.size() == 1; }));
  const Error error = error_of(second->set_floor(host_bytes(70), {1min}));
  EXPECT_EQ(error.code, "budget_deadlock");
  EXPECT_TRUE(error.retryable);
  EXPECT_EQ(error.shortfall.value().needed, Bytes{70});
  second.reset();
  EXPECT_TRUE(grown.get());
}

TEST_F(Sharing, WaitersThatCanFinishInTurnAreNotADeadlock) {
  const Reservation running = hold("running", 50);
  Reservation first = hold("first", 20);
  Reservation second = hold("second", 20);
  ASSERT_FALSE(first.ask_for_floor(host_bytes(80)));
  EXPECT_EQ(error_of(second.set_floor(host_bytes(100), {400ms})).code, "budget_busy");
}

TEST_F(Sharing, NestedReservationsDoNotReduceWhatIsAvailableToTheirParent) {
  const Reservation other = hold("other", 40);
  Reservation job = hold("job", 50);
  const Reservation part =
      must(join().within_ticket(job.ticket(), "worker").reserve({"pool", host_bytes(50)}));
  const Error error = error_of(job.set_floor(host_bytes(70)));
  EXPECT_EQ(error.code, "budget_busy");
  EXPECT_EQ(error.shortfall->available, Bytes{60});
}

TEST_F(Sharing, ASplitCountsEarlierChargesBesideTheFloor) {
  Reservation old = hold("pool", 80);
  std::optional frames = must(old.charge(host_bytes(30)));
  Reservation fresh = old.split();
  EXPECT_EQ(budget.snapshot().reserved, host_bytes(80));
  frames.reset();
  EXPECT_EQ(budget.snapshot().reserved, host_bytes(50));
  const Reservation rest = hold("rest", 50);
  EXPECT_TRUE(fresh.charge(host_bytes(50)));
}

TEST_F(Sharing, UnplannedMemoryBlocksNewRequestsAndThenStopsItsLargestHolder) {
  Reservation modest = hold("modest", 40);
  Reservation leaking = hold("leaking", 40);
  modest.report_unplanned(host_bytes(5));
  leaking.report_unplanned(host_bytes(15));
  EXPECT_EQ(attempt(1), "budget_busy");
  EXPECT_TRUE(leaking.check_unplanned());
  leaking.report_unplanned(host_bytes(16));
  EXPECT_TRUE(modest.check_unplanned());
  const Error error = error_of(leaking.check_unplanned());
  EXPECT_EQ(error.code, "over_budget");
  EXPECT_EQ(error.shortfall->needed, Bytes{56});
  EXPECT_EQ(error.shortfall->available, Bytes{55});
}

TEST_F(Sharing, UnplannedMemoryStopsItsHolderIfRecalledLoansAreNotReturned) {
  Reservation paused = hold("paused", 10);
  const Charge frames = must(paused.charge(host_bytes(50)));
  Reservation job = hold("job", 50);
  job.report_unplanned(host_bytes(10));
  EXPECT_TRUE(job.check_unplanned());
  EXPECT_TRUE(paused.recalled());
  EXPECT_TRUE(eventually([&] { return error_of(job.check_unplanned()).is(errc::over_budget); }));
}

TEST_F(Sharing, UnderALoweredLimitAnEighthOfUnplannedMemoryIsTolerated) {
  Reservation job = hold("job", 80);
  budget.set_limits({Bytes{10}, {}});
  job.report_unplanned(host_bytes(10));
  EXPECT_TRUE(job.check_unplanned());
  job.report_unplanned(host_bytes(11));
  EXPECT_FALSE(job.check_unplanned());
}

TEST_F(Sharing, ARefusalSaysWhatIsIdleAndWhatIsOutsideThePools) {
  Reservation pool = must(budget.reserve({.holder = "pool", .floor = host_bytes(50), .pool = true}));
  const Charge frames = must(pool.charge(host_bytes(40)));
  pool.report_idle(host_bytes(7));
  Reservation codec = hold("codec", 20);
  const Charge state = must(codec.charge(host_bytes(20)));
  codec.report_unplanned(host_bytes(3));
  EXPECT_EQ(budget.snapshot().idle, host_bytes(17));
  EXPECT_EQ(budget.snapshot().outside_pools, host_bytes(23));
  const Error error = error_of(budget.reserve({"job", host_bytes(30)}));
  ASSERT_EQ(error.code, "budget_busy");
  EXPECT_EQ(error.shortfall->available, Bytes{27});
  // The message gives the need, what is available, the limit, each holder, and the two figures above.
  EXPECT_THAT(error.message,
              testing::ContainsRegex("30 B.*27 B.*100 B.*pool.*50 B.*codec.*23 B.*17 B.*23 B"));
}

TEST_F(Sharing, AnApplicationIsAskedToReleaseWhatAnotherWaitsFor) {
  Reservation cache = must(budget.reserve({"cache"}));
  std::optional entries = must(cache.charge(host_bytes(80)));
  std::promise<Reclaim> asked;
  const Subscription subscription = budget.on_reclaim([&](const Reclaim& request) {
    if (entries) {
      entries.reset();
      asked.set_value(request);
    }
  });
  EXPECT_TRUE(join().reserve({"job", host_bytes(50)}, {1min}));
  EXPECT_EQ(asked.get_future().get().bytes, host_bytes(30));
}

TEST_F(Sharing, AnApplicationIsAskedUnderPressureAndMayThrowOrEndItsSubscription) {
  const Variable watch{"MEMORY_PRESSURE_WATCH", folder.write("psi", "some avg10=30.00")};
  const Budget own{Limits{mib(1), {}}};
  std::promise<void> ended;
  std::mutex mutex;
  std::unique_lock setting_up{mutex};
  Subscription subscription;
  // The callback owns this pointer, so it is released when the subscription's thread ends.
  std::shared_ptr<void> last{nullptr, [&](void*) { ended.set_value(); }};
  subscription = own.on_reclaim([&, calls = 0, last = std::move(last)](const Reclaim& request) mutable {
    const std::scoped_lock lock{mutex};
    EXPECT_TRUE(request.pressure);
    if (++calls == 1) {
      throw std::runtime_error{"not now"};
    }
    subscription = {};
  });
  setting_up.unlock();
  EXPECT_EQ(ended.get_future().wait_for(1min), std::future_status::ready);
}

}  // namespace
}  // namespace tidepool::test
