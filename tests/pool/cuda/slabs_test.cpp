// Tests the slab allocator with a pinner that only records its calls.

#include "pool/backends/cuda/slabs.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <random>
#include <thread>

#include "pool/backends/cuda/pinned_ranges.h"
#include "pool/backends/host/pages.h"
#include "tests/pool/cuda/fixtures.h"

namespace tidepool::cuda {
namespace {

using namespace test;
using detail::Slabs;
using Block = std::shared_ptr<std::byte>;

class CountingPinner final : public detail::Pinner {
 public:
  Result<std::shared_ptr<void>> pin(std::span<std::byte> range, Reservation& reservation) const override {
    const auto pin_range = [&](auto) -> Result<> {
      if (refusing) {
        return fail(errc::out_of_memory, "refused");
      }
      pinned.emplace(range.data(), range.size());
      ++calls;
      return {};
    };
    return ranges.hold(range, reservation, pin_range, [this, range](auto) { pinned.erase(range.data()); });
  }

  bool refusing = false;
  mutable PinnedRanges ranges;
  mutable std::map<std::byte*, std::size_t> pinned;
  mutable int calls = 0;
};

class SlabTest : public testing::Test {
 protected:
  std::vector<Block> allocate(Bytes size, std::uint64_t count) {
    std::vector<Block> blocks(count);
    std::ranges::generate(blocks, [&] { return must(slabs->allocate(size, holder.reservation)); });
    return blocks;
  }

  TestBudget holder;
  std::shared_ptr<CountingPinner> pinner = std::make_shared<CountingPinner>();
  std::shared_ptr<Slabs> slabs = std::make_shared<Slabs>(pinner);
};

TEST_F(SlabTest, SmallBlocksShareASlabThatIsFreedWithTheLast) {
  std::vector<Block> blocks = allocate(Bytes{115'200}, 16);
  EXPECT_EQ(pinner->calls, 1);
  blocks.resize(1);
  EXPECT_EQ(holder.charged(), host::Pages::cost(Bytes{115'200} * 16));
  blocks.clear();
  EXPECT_TRUE(pinner->pinned.empty());
  EXPECT_EQ(holder.charged(), Bytes{});
}

TEST_F(SlabTest, ASmallBlockNeverKeepsALargeBlocksPagesPinned) {
  std::vector<Block> large = allocate(kib(512) + Bytes{1}, 2);
  EXPECT_EQ(holder.charged(), host::Pages::cost(kib(512) + Bytes{1}) * 2);
  const std::vector<Block> small = allocate(Bytes{1}, 1);
  large.clear();
  EXPECT_EQ(holder.charged(), host::Pages::cost(Bytes{1}));
}

TEST_F(SlabTest, NeighbouringGapsJoin) {
  std::vector<Block> blocks = allocate(kib(64), 16);
  const std::byte* second = blocks[1].get();
  for (const int i : {1, 3, 2}) {
    blocks[i].reset();
  }
  EXPECT_EQ(allocate(kib(192), 1)[0].get(), second);
  EXPECT_EQ(pinner->calls, 1);
}

TEST_F(SlabTest, TheFullestSlabIsFilledFirst) {
  std::vector<Block> blocks = allocate(kib(512), 8);
  const std::byte* in_second_slab = blocks[7].get();
  for (const int i : {0, 1, 7}) {
    blocks[i].reset();
  }
  EXPECT_EQ(allocate(kib(512), 1)[0].get(), in_second_slab);
}

TEST_F(SlabTest, CostIsWhatIsCharged) {
  for (const std::uint64_t size : {1, 257, 4096, 115'200, 345'601, 524'288, 524'289, 3'110'400}) {
    for (const std::uint64_t count : {0, 1, 4, 5, 17}) {
      const std::vector<Block> blocks = allocate(Bytes{size}, count);
      EXPECT_EQ(holder.charged(), Slabs::cost(Bytes{size}, count)) << count << " of " << size;
    }
  }
}

TEST_F(SlabTest, ABudgetWithNoRoomForASlabStillGivesABlock) {
  holder.budget.set_limits({kib(128), {}});
  const std::vector<Block> blocks = allocate(kib(64), 2);
  EXPECT_EQ(outcome(slabs->allocate(kib(64), holder.reservation)), "budget_too_small");
  EXPECT_EQ(pinner->calls, 2);
}

TEST_F(SlabTest, RefusesSizesThatOverflow) {
  const Bytes huge = Bytes::overflow();
  EXPECT_EQ(outcome(slabs->allocate(Bytes{huge.count() - 1000}, holder.reservation)), "size_overflow");
  EXPECT_TRUE(Slabs::cost(huge, 1).overflowed());
  EXPECT_TRUE(Slabs::cost(mib(1), huge.count()).overflowed());
}

TEST_F(SlabTest, ABlockOutlivesItsAllocatorAndReservation) {
  Block block = allocate(kib(64), 1)[0];
  slabs.reset();
  holder.reservation = must(holder.budget.reserve({}));
  std::memset(block.get(), 1, kib(64).count());
  EXPECT_EQ(holder.charged(), mib(1));
  block.reset();
  EXPECT_EQ(holder.charged(), Bytes{});
}

TEST_F(SlabTest, ThreadsAreNeverRefusedWithinTheCost) {
  constexpr int threads = 4;
  constexpr int each = 2;
  holder.budget.set_limits({Slabs::cost(kib(512), std::uint64_t{threads} * each), {}});
  std::atomic<int> refusals = 0;
  std::vector<std::jthread> running(threads);
  for (std::jthread& thread : running) {
    thread = std::jthread{[&] {
      for (int round = 0; round < 300; ++round) {
        std::vector<Result<Block>> held(each);
        for (Result<Block>& block : held) {
          block = slabs->allocate(kib(512), holder.reservation);
          refusals += block ? 0 : 1;
        }
      }
    }};
  }
  running.clear();
  EXPECT_EQ(refusals, 0);
  EXPECT_EQ(holder.charged(), Bytes{});
}

class SlabModel : public SlabTest, public testing::WithParamInterface<unsigned> {
 protected:
  /// Checks that blocks are aligned and disjoint, that each lies in a pinned range, that no pinned range is
  /// empty, and that exactly those ranges are charged.
  void check_invariants() {
    const std::byte* previous_end = nullptr;
    std::map<std::byte*, std::size_t> occupied;
    for (const auto& [block, size] : live) {
      ASSERT_EQ(reinterpret_cast<std::uintptr_t>(block.get()) % Slabs::alignment.count(), 0U);
      ASSERT_GE(block.get(), previous_end);
      previous_end = block.get() + size;
      auto slab = pinner->pinned.upper_bound(block.get());
      ASSERT_TRUE(slab-- != pinner->pinned.begin());
      ASSERT_LE(previous_end, slab->first + slab->second);
      occupied.insert(*slab);
    }
    ASSERT_EQ(occupied, pinner->pinned);
    Bytes sum;
    for (const auto& [start, size] : occupied) {
      sum += Bytes{size};
    }
    ASSERT_EQ(holder.charged(), sum);
  }

  std::map<Block, std::size_t> live;
};

TEST_P(SlabModel, HoldsItsInvariantsThroughRandomSteps) {
  std::mt19937 random{GetParam()};
  holder.budget.set_limits({mib(8), {}});
  for (int step = 0; step < 1500; ++step) {
    if (random() % 60 < live.size()) {
      live.erase(std::next(live.begin(), static_cast<std::ptrdiff_t>(random() % live.size())));
    } else {
      const std::size_t most = std::size_t{1} << (6 + random() % 16);
      const Bytes size{1 + random() % most};
      const bool affordable = holder.charged() + host::Pages::cost(size) <= mib(8);
      pinner->refusing = random() % 10 == 0;
      const auto block = slabs->allocate(size, holder.reservation);
      ASSERT_TRUE(block || pinner->refusing || !affordable) << "step " << step;
      ASSERT_TRUE(!block || live.emplace(*block, size.count()).second) << "step " << step;
    }
    ASSERT_NO_FATAL_FAILURE(check_invariants()) << "step " << step;
  }
  live.clear();
  check_invariants();
}

INSTANTIATE_TEST_SUITE_P(Seeds, SlabModel, testing::Range(1U, 7U), testing::PrintToStringParamName());

}  // namespace
}  // namespace tidepool::cuda
