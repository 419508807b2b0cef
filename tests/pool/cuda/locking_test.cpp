// Tests pinning with mlock against the kernel's own count of locked memory.

#include <array>

#include <gmock/gmock.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <tidepool/cuda/pinned.h>
#include <unistd.h>

#include "pool/backends/host/pages.h"
#include "pool/backends/host/system.h"
#include "tests/pool/cuda/fixtures.h"

namespace tidepool::cuda {
namespace {

using namespace test;

/// Limits this thread's locked memory, even if it runs as root.
class LockLimit {
 public:
  explicit LockLimit(Bytes limit) {
    ::getrlimit(RLIMIT_MEMLOCK, &before_);
    const rlimit lowered{limit.count(), before_.rlim_max};
    EXPECT_EQ(::setrlimit(RLIMIT_MEMLOCK, &lowered), 0);
    ::syscall(SYS_capget, &header_, capabilities_.data());
    auto fewer = capabilities_;
    fewer[0].effective &= ~(1U << CAP_IPC_LOCK);
    EXPECT_EQ(::syscall(SYS_capset, &header_, fewer.data()), 0);
  }
  LockLimit(const LockLimit&) = delete;
  LockLimit& operator=(const LockLimit&) = delete;
  ~LockLimit() {
    ::syscall(SYS_capset, &header_, capabilities_.data());
    ::setrlimit(RLIMIT_MEMLOCK, &before_);
  }

 private:
  rlimit before_{};
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> capabilities_{};
};

class Locking : public testing::Test {
 protected:
  Result<PinnedMemory> pin(std::size_t offset, std::size_t size) {
    return allocator.pin({pages.data() + offset, size}, holder.reservation);
  }

  const Bytes page = host::Pages::cost(Bytes{1});
  TestBudget holder;
  PinnedAllocator allocator = PinnedAllocator::locked();
  host::Pages pages = must(host::Pages::allocate(page * 4));
};

TEST_F(Locking, ChargesWhatTheKernelLocks) {
  std::optional block = must(allocator.allocate(Bytes{1000}, holder.reservation));
  EXPECT_EQ(block->bytes().size(), 1000U);
  EXPECT_EQ(host::locked_memory(), PinnedAllocator::cost(Bytes{1000}));
  EXPECT_EQ(holder.charged(), host::locked_memory());
  block.reset();
  EXPECT_EQ(host::locked_memory(), Bytes{});
}

TEST_F(Locking, APageStaysLockedWhileAnyRangeTouchesIt) {
  std::optional left = must(pin(10, 10));
  std::optional middle = must(pin(20, page.count() * 2));
  std::optional right = must(pin(20 + page.count() * 2, 1));
  EXPECT_EQ(host::locked_memory(), page * 3);
  middle.reset();
  EXPECT_EQ(host::locked_memory(), page * 2);
  EXPECT_EQ(holder.charged(), page * 2);
  EXPECT_EQ(outcome(pin(30, 10)), "ok");
  EXPECT_EQ(host::locked_memory(), page * 2);
  left.reset();
  right.reset();
  EXPECT_EQ(host::locked_memory(), Bytes{});
}

TEST_F(Locking, ARangeWithinAnotherSharesItAndOneAcrossItsEdgeIsRefused) {
  std::optional whole = must(pin(100, page.count()));
  EXPECT_EQ(outcome(pin(99, 2)), "invalid_memory");
  EXPECT_EQ(outcome(pin(99 + page.count(), 2)), "invalid_memory");
  EXPECT_EQ(outcome(pin(0, page.count() * 2)), "invalid_memory");
  std::optional part = must(pin(200, 10));
  whole.reset();
  EXPECT_EQ(host::locked_memory(), page * 2);
  EXPECT_EQ(holder.charged(), page * 2);
  part.reset();
  EXPECT_EQ(host::locked_memory(), Bytes{});
}

TEST_F(Locking, RefusesEmptyRangesAndRangesOverTheBudget) {
  EXPECT_EQ(outcome(pin(0, 0)), "invalid_memory");
  EXPECT_EQ(outcome(allocator.allocate(Bytes{}, holder.reservation)), "invalid_memory");
  holder.budget.set_limits({page, {}});
  EXPECT_THAT(outcome(pin(1, page.count())), testing::StartsWith("budget_"));
  EXPECT_EQ(host::locked_memory(), Bytes{});
}

TEST_F(Locking, AtTheLimitTheErrorGivesTheLimitTheNeedAndTheRemedy) {
  const LockLimit limit{kib(64)};
  const PinnedMemory held = must(allocator.allocate(kib(64), holder.reservation));
  const auto refused = allocator.allocate(mib(1), holder.reservation);
  ASSERT_EQ(outcome(refused), "memlock_limit");
  for (const char* part : {"1.0 MiB", "RLIMIT_MEMLOCK", "64.0 KiB", "1088 KiB", "ulimit -l"}) {
    EXPECT_THAT(refused.error().message, testing::HasSubstr(part));
  }
  EXPECT_EQ(refused.error().shortfall->needed, mib(1));
  EXPECT_EQ(holder.charged(), kib(64));
}

TEST_F(Locking, ALockThatFailsMidwayLeavesOnlyItsNeighboursLocked) {
  const PinnedMemory neighbour = must(pin(0, 10));
  ASSERT_EQ(::mprotect(pages.data() + page.count() * 3, page.count(), PROT_NONE), 0);
  const LockLimit limit{page * 4};
  EXPECT_EQ(outcome(pin(10, page.count() * 3)), "invalid_memory");
  EXPECT_EQ(host::locked_memory(), page);
  EXPECT_EQ(holder.charged(), page);
}

TEST_F(Locking, ALimitOfZeroIsReportedTheSameWay) {
  const LockLimit limit{Bytes{}};
  EXPECT_EQ(outcome(pin(0, 1)), "memlock_limit");
}

}  // namespace
}  // namespace tidepool::cuda
