#include <future>
#include <thread>

#include <gmock/gmock.h>
#include <tidepool/pool/budget.h>

namespace tidepool {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

const Domain gpu = Domain::gpu("gpu0", false);

Demand on_host(std::uint64_t size) { return {Domain::host(), mib(size)}; }

class BudgetTest : public testing::Test {
 protected:
  Bytes reserved() const { return budget.snapshot().reserved[Domain::host()]; }

  /// Returns once the request is waiting.
  std::future<Result<Reservation>> wait_for(std::uint64_t size, const std::stop_token& stop = {}) {
    auto outcome = std::async(std::launch::async, [this, size, stop] {
      return budget.reserve({"waiter", on_host(size)}, {std::chrono::milliseconds::max(), stop});
    });
    while (budget.snapshot().waiters.empty()) {
      std::this_thread::yield();
    }
    return outcome;
  }

  Budget budget{Limits{mib(100), mib(50)}};
};

TEST_F(BudgetTest, ReservationsAreMoveOnlyAndReturnTheirBytesOnce) {
  static_assert(!std::is_copy_constructible_v<Reservation> && !std::is_copy_constructible_v<Charge>);
  {
    Reservation first = *budget.reserve({"first", on_host(60)});
    Reservation second = *budget.reserve({"second", on_host(30)});
    EXPECT_EQ(reserved(), mib(90));
    first = std::move(second);
    EXPECT_EQ(reserved(), mib(30));
  }
  EXPECT_EQ(reserved(), Bytes{});
}

TEST_F(BudgetTest, AFloorIsReservedInEveryDomainOrInNone) {
  const auto other = budget.reserve({"other", {gpu, mib(40)}});
  const auto refused = budget.reserve({"job", on_host(10) + Demand{gpu, mib(20)}});
  ASSERT_FALSE(refused);
  EXPECT_TRUE(refused.error().is(errc::budget_busy));
  EXPECT_TRUE(refused.error().retryable);
  EXPECT_EQ(refused.error().shortfall->domain, "gpu0");
  EXPECT_EQ(reserved(), Bytes{});
}

TEST_F(BudgetTest, EachGpuHasItsOwnLimit) {
  const auto first = budget.reserve({"a", {gpu, mib(50)}});
  EXPECT_TRUE(first);
  EXPECT_TRUE(budget.reserve({"b", {Domain::gpu("gpu1", false), mib(50)}}));
}

TEST_F(BudgetTest, WhatCanNeverFitIsRefusedWithoutWaiting) {
  const auto other = budget.reserve({"other", {gpu, mib(50)}});
  const auto refused = budget.reserve({"job", on_host(101) + Demand{gpu, mib(1)}}, {1h});
  ASSERT_FALSE(refused);
  EXPECT_TRUE(refused.error().is(errc::budget_too_small));
  EXPECT_EQ(refused.error().shortfall->needed, mib(101));
  EXPECT_EQ(refused.error().shortfall->available, mib(100));
}

TEST_F(BudgetTest, ARefusalGivesTheShortfallAndNamesTheOtherHolders) {
  const auto other = budget.reserve({"other-job", on_host(70)});
  const Error error = budget.reserve({"late-job", on_host(40)}).error();
  ASSERT_TRUE(error.shortfall);
  EXPECT_EQ(error.shortfall->needed, mib(40));
  EXPECT_EQ(error.shortfall->available, mib(30));
  for (const char* fact : {"late-job", "41943040", "31457280", "30.0 MiB", "other-job", "70.0 MiB"}) {
    EXPECT_THAT(error.message, HasSubstr(fact));
  }
}

TEST_F(BudgetTest, AHolderNeverWaitsForItsOwnGroup) {
  const auto first = budget.reserve({"first", on_host(70), "pipeline"});
  EXPECT_TRUE(budget.reserve({"second", on_host(40), "pipeline"}, {1h}).error().is(errc::budget_too_small));
}

TEST_F(BudgetTest, AnOverflowedSizeIsRefusedByAnyLimit) {
  budget.set_limits({Bytes::overflow(), Bytes::overflow()});
  EXPECT_TRUE(budget.reserve({"job", {Domain::host(), Bytes::overflow()}}).error().is(errc::size_overflow));
}

TEST_F(BudgetTest, AWaiterGetsItsFloorWhenMemoryIsReleased) {
  std::optional first = *budget.reserve({"first", on_host(70)});
  auto second = wait_for(40);
  EXPECT_FALSE(first->recalled()) << "it has been lent nothing that would help";
  first.reset();
  const auto granted = second.get();
  ASSERT_TRUE(granted);
  EXPECT_FALSE(granted->recalled());
  EXPECT_EQ(reserved(), mib(40));
}

TEST_F(BudgetTest, AWaiterGetsItsFloorWhenTheLimitRises) {
  const auto first = budget.reserve({"first", on_host(70)});
  auto second = wait_for(40);
  budget.set_limits({mib(110), mib(50)});
  EXPECT_TRUE(second.get());
}

TEST_F(BudgetTest, AWaitEndsOnCancellation) {
  const auto first = budget.reserve({"first", on_host(70)});
  std::stop_source stop;
  auto second = wait_for(40, stop.get_token());
  stop.request_stop();
  EXPECT_TRUE(second.get().error().is(errc::cancelled));
  EXPECT_TRUE(budget.snapshot().waiters.empty());
}

TEST_F(BudgetTest, AWaitCallsOnWaitOnceAndEndsAtItsTimeout) {
  const auto first = budget.reserve({"first", on_host(70)});
  int announced = 0;
  const auto second = budget.reserve({"second", on_host(40)}, {150ms, {}, [&](const Error&) {
                                                                 ++announced;
                                                                 EXPECT_EQ(reserved(), mib(70));
                                                               }});
  EXPECT_TRUE(second.error().is(errc::budget_busy));
  EXPECT_EQ(announced, 1);
}

TEST_F(BudgetTest, ARequestLeavesTheQueueIfOnWaitThrows) {
  const auto first = budget.reserve({"first", on_host(70)});
  Reservation second = *budget.reserve({"second"});
  const Wait wait{.timeout = 1h, .on_wait = [](const Error&) { throw std::runtime_error{"no"}; }};
  EXPECT_THROW((void)second.set_floor(on_host(100), wait), std::runtime_error);
  EXPECT_TRUE(budget.snapshot().waiters.empty());
  EXPECT_TRUE(budget.reserve({"third", on_host(30)}));
}

TEST_F(BudgetTest, ChargesWithinTheFloorSucceedEvenWhenTheLimitWasLowered) {
  Reservation pool = *budget.reserve({"pool", on_host(60)});
  budget.set_limits({mib(10), mib(10)});
  const auto within = pool.charge(on_host(60));
  EXPECT_TRUE(within);
  EXPECT_FALSE(pool.charge(on_host(1)));
}

TEST_F(BudgetTest, ChargesBeyondTheFloorAreLentAndNeverTakeAnotherFloor) {
  Reservation pool = *budget.reserve({"pool", on_host(20)});
  const auto other = budget.reserve({"other", on_host(70)});
  {
    const auto lent = pool.charge(on_host(30));
    ASSERT_TRUE(lent);
    EXPECT_EQ(reserved(), mib(100));
    EXPECT_TRUE(pool.charge(on_host(1)).error().is(errc::budget_busy));
  }
  EXPECT_EQ(reserved(), mib(90));
}

TEST_F(BudgetTest, AChargeOutlivesItsReservation) {
  std::optional pool = *budget.reserve({"pool", on_host(60)});
  std::optional frame = *pool->charge(on_host(5));
  pool.reset();
  EXPECT_EQ(reserved(), mib(5));
  frame.reset();
  EXPECT_TRUE(budget.snapshot().holders.empty());
}

TEST_F(BudgetTest, TheSnapshotSaysWhoHoldsWhat) {
  Reservation pool = *budget.reserve({"pool", on_host(60)});
  EXPECT_TRUE(budget.snapshot().allocated.empty()) << "reserving allocates nothing";
  const auto kept = pool.charge(on_host(5));
  EXPECT_TRUE(pool.charge(on_host(20)));

  const BudgetSnapshot snapshot = budget.snapshot();
  ASSERT_EQ(snapshot.holders.size(), 1U);
  EXPECT_EQ(snapshot.holders[0].name, "pool");
  EXPECT_EQ(snapshot.holders[0].floor, on_host(60));
  EXPECT_EQ(snapshot.holders[0].allocated, on_host(5));
  EXPECT_EQ(snapshot.peak_allocated, on_host(25));
}

TEST_F(BudgetTest, ANestedBudgetDrawsOnItsReservationFirstAndThenOnWhatIsFree) {
  {
    Budget job = Budget::within(*budget.reserve({"job", on_host(40)}));
    const auto other = budget.reserve({"other", on_host(50)});
    const auto first = job.reserve({"first", on_host(40)});
    ASSERT_TRUE(first);
    EXPECT_EQ(reserved(), mib(90));
    {
      const auto second = job.reserve({"second", on_host(10)});
      ASSERT_TRUE(second);
      EXPECT_EQ(reserved(), mib(100));
      EXPECT_TRUE(job.reserve({"third", on_host(1)}).error().is(errc::budget_busy));
      EXPECT_TRUE(job.reserve({"third", on_host(51)}).error().is(errc::budget_too_small));
    }
    EXPECT_EQ(reserved(), mib(90));
  }
  EXPECT_EQ(reserved(), Bytes{});
}

}  // namespace
}  // namespace tidepool
