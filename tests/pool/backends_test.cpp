#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "pool/backends/drm/render_node.h"
#include "pool/backends/host/huge_pages.h"
#include "pool/backends/host/pages.h"
#include "pool/backends/va/surface_size.h"

namespace tidepool {
namespace {

std::uint64_t semi_planar(std::uint32_t width, std::uint32_t height, std::uint32_t sample_bytes,
                          bool integrated = true) {
  const Bytes row = Bytes{width} * sample_bytes;
  return va::surface_bytes(std::array{va::PlaneExtent{row, height}, va::PlaneExtent{row, height / 2}},
                           Domain::gpu("gpu", integrated))
      .count();
}

TEST(HugePages, AreWithdrawnOnlyFromWhatTheCallAllocated) {
  static constexpr std::size_t huge = 2 << 20;
  constexpr std::size_t small = 4096;
  using Mapping = std::unique_ptr<void, void (*)(void*)>;
  const auto aligned = [](const Mapping& mapping) {
    void* start = mapping.get();
    std::size_t room = 3 * huge;
    return static_cast<char*>(std::align(huge, huge, start, room));
  };
  const auto ask_for_one = [&] {
    Mapping mapping{::mmap(nullptr, 3 * huge, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                    [](void* start) { ::munmap(start, 3 * huge); }};
    ::madvise(aligned(mapping), huge, MADV_HUGEPAGE);
    return mapping;
  };
  const auto pages_for_one_byte = [&](const Mapping& mapping) {
    std::array<unsigned char, huge / small> resident{};
    *aligned(mapping) = 1;
    ::mincore(aligned(mapping), huge, resident.data());
    return std::ranges::count_if(resident, [](unsigned char page) { return (page & 1U) != 0; });
  };
  if (pages_for_one_byte(ask_for_one()) == 1) {
    GTEST_SKIP() << "the kernel gives no transparent huge pages";
  }
  const Mapping earlier = ask_for_one();
  Mapping during{nullptr, nullptr};
  host::without_huge_pages([&] { during = ask_for_one(); });
  EXPECT_EQ(pages_for_one_byte(during), 1);
  EXPECT_GT(pages_for_one_byte(earlier), 1);
}

TEST(VaSurfaceSize, MatchesWhatTheDriverAllocates) {
  EXPECT_EQ(semi_planar(1280, 720, 1), 1'572'864U);
  EXPECT_EQ(semi_planar(1920, 1080, 1), 3'670'016U);
  EXPECT_EQ(semi_planar(3840, 2160, 1), 12'582'912U);
  EXPECT_EQ(semi_planar(3840, 2160, 2), 25'165'824U);
  EXPECT_EQ(semi_planar(4096, 2160, 1), 14'680'064U);
  EXPECT_EQ(semi_planar(4096, 2160, 2), 29'360'128U);
}

TEST(VaSurfaceSize, MatchesWhatTheDriverAllocatesOnADiscreteGpu) {
  EXPECT_EQ(semi_planar(1280, 720, 1, false), 1'835'008U);
  EXPECT_EQ(semi_planar(1920, 1080, 1, false), 3'145'728U);
  EXPECT_EQ(semi_planar(3840, 2160, 1, false), 14'680'064U);
  EXPECT_EQ(semi_planar(3840, 2160, 2, false), 29'360'128U);
}

TEST(VaSurfaceSize, AnAbsurdSizeOverflowsInsteadOfWrapping) {
  EXPECT_TRUE(Bytes{semi_planar(0xffffffff, 0xffffffff, 2)}.overflowed());
}

TEST(HostPages, GoBackToTheKernelWhenDestroyed) {
  std::optional pages = *host::Pages::allocate(mib(1));
  void* address = pages->data();
  std::memset(address, 1, mib(1).count());
  EXPECT_EQ(::msync(address, 1, MS_ASYNC), 0);
  pages.reset();
  EXPECT_EQ(::msync(address, 1, MS_ASYNC), -1);
}

TEST(HostPages, AnImpossibleSizeIsAnError) {
  EXPECT_TRUE(host::Pages::allocate(Bytes{1ULL << 62}).error().is(errc::out_of_memory));
}

TEST(RenderNode, ANodeThatCannotBeQueriedCountsAsIntegrated) {
  EXPECT_TRUE(drm::domain_of("/dev/null").is_integrated());
}

}  // namespace
}  // namespace tidepool
