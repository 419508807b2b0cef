#include <array>
#include <cstring>

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "pool/backends/drm/render_node.h"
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
