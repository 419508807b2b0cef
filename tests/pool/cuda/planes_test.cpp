// Tests how `copy_frame` validates planes, on host memory.

#include <array>
#include <random>

#include <gmock/gmock.h>

#include "tests/pool/cuda/fixtures.h"
#include "tests/pool/cuda/picture.h"

namespace tidepool::cuda {
namespace {

using namespace test;
using Sizes = std::vector<PlaneSize>;

constexpr std::uint64_t largest = ~std::uint64_t{0};

TEST(PlaneSizes, RoundChromaUp) {
  using enum PixelFormat;
  EXPECT_EQ(plane_sizes(nv12, 5, 3), (Sizes{{5, 3}, {6, 2}}));
  EXPECT_EQ(plane_sizes(p010, 5, 3), (Sizes{{10, 3}, {12, 2}}));
  EXPECT_EQ(plane_sizes(yuv420, 5, 3), (Sizes{{5, 3}, {3, 2}, {3, 2}}));
  EXPECT_EQ(plane_sizes(yuv420_16, 4, 4), (Sizes{{8, 4}, {4, 2}, {4, 2}}));
  EXPECT_EQ(plane_sizes(yuv422, 5, 3), (Sizes{{5, 3}, {3, 3}, {3, 3}}));
  EXPECT_EQ(plane_sizes(yuv422_16, 5, 3), (Sizes{{10, 3}, {6, 3}, {6, 3}}));
  EXPECT_EQ(plane_sizes(yuv444, 5, 3), (Sizes{{5, 3}, {5, 3}, {5, 3}}));
  EXPECT_EQ(plane_sizes(yuv444_16, 5, 3), (Sizes{{10, 3}, {10, 3}, {10, 3}}));
  EXPECT_EQ(plane_sizes(p010, ~0U, ~0U)[1], (PlaneSize{gib(8).count(), gib(2).count()}));
}

class CheckedCopy : public testing::Test {
 protected:
  /// `facts` is a pattern for the plane and the figures that the message must give.
  void expect_refusal(const std::string& facts) {
    const Result<> copied = copy_frame(from, to, sizes);
    ASSERT_EQ(outcome(copied), "invalid_memory");
    EXPECT_THAT(copied.error().message, testing::ContainsRegex(facts));
    EXPECT_TRUE(holds(out, picture.blank(0)));
  }

  Sizes sizes = plane_sizes(PixelFormat::nv12, 5, 3);
  Picture picture{sizes, 2};
  Buffer in{picture.drawn(0)};
  Buffer out{picture.blank(0)};
  std::vector<Plane> from = picture.planes_in(in.allocation());
  std::vector<Plane> to = picture.planes_in(out.allocation());
};

TEST_F(CheckedCopy, TheLastRowNeedsAllOfItsBytesAndNoPadding) {
  const Bytes exact{to[1].offset + to[1].pitch + 6};
  to[1].allocation.size = exact - Bytes{1};
  expect_refusal("plane 1.*target.* 2 .* 6 ");
  to[1].allocation.size = exact;
  from[1].allocation.size = exact - Bytes{1};
  expect_refusal("plane 1.*source");
  from[1].allocation.size = exact;
  must(copy_frame(from, to, sizes));
  EXPECT_TRUE(holds(out, picture.drawn(0)));
}

TEST_F(CheckedCopy, AnOddWidthIsTooSmallAPitchForChroma) {
  to[1].pitch = 5;
  expect_refusal("plane 1.*target.* 6 .* 5");
}

TEST_F(CheckedCopy, RefusesANegativePitch) {
  from[1].pitch = largest - 7;
  expect_refusal("plane 1.*source.*2147483647");
}

TEST_F(CheckedCopy, RefusesRowsWhoseProductWraps) {
  sizes[1].rows = largest / 8 + 2;
  ASSERT_EQ(from[1].pitch * (sizes[1].rows - 1), 0U);
  expect_refusal("plane 1.*source.*" + std::to_string(sizes[1].rows));
}

TEST_F(CheckedCopy, RefusesAnOffsetThatWraps) {
  to[1].offset = largest - 3;
  expect_refusal("plane 1.*target.*" + std::to_string(to[1].offset));
}

TEST_F(CheckedCopy, RefusesAnAllocationThatWrapsOrIsNull) {
  to[1].allocation.size = Bytes{largest - 1};
  expect_refusal("plane 1.*target");
  to[1].allocation = {.size = out.allocation().size};
  expect_refusal("plane 1.*target");
}

TEST_F(CheckedCopy, RefusesEmptyPlanesAndMissingOnes) {
  sizes[1].rows = 0;
  expect_refusal("plane 1.* 0 ");
  to.pop_back();
  expect_refusal("2.*2.*1");
  EXPECT_EQ(outcome(copy_frame({}, {}, {})), "invalid_memory");
}

TEST_F(CheckedCopy, RefusesATargetThatIsConstOrOverlapsTheSource) {
  const std::vector<std::byte> constant = picture.blank(0);
  to[1].allocation = Allocation::host(constant.data(), Bytes{constant.size()});
  expect_refusal("plane 1");
  to[1] = {in.allocation(), from[0].offset + 1, 8};
  expect_refusal("plane 1.*plane 0");
}

TEST(RandomPlanes, AreCopiedExactlyWhenEveryByteIsInRange) {
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
  int copies = 0;
  for (int step = 0; step < 20000; ++step) {
    const PlaneSize size{1 + random() % 8, 1 + random() % 5};
    std::vector<unsigned char> in(1 + random() % 64, 1);
    std::vector<unsigned char> out(1 + random() % 64, 0);
    const Plane from{Allocation::host(in.data(), Bytes{in.size()}), random() % 8, random() % 12};
    const Plane to{Allocation::host(out.data(), Bytes{out.size()}), random() % 8, random() % 12};
    bool valid = std::min(from.pitch, to.pitch) >= size.row_bytes;
    std::vector<unsigned char> expected = out;
    for (std::uint64_t i = 0; valid && i < size.rows * size.row_bytes; ++i) {
      const auto at = [&](const Plane& p) {
        return p.offset + i / size.row_bytes * p.pitch + i % size.row_bytes;
      };
      valid = at(from) < in.size() && at(to) < out.size();
      expected[valid ? at(to) : 0] = 1;
    }
    ASSERT_EQ(copy_frame(std::array{from}, std::array{to}, std::array{size}).has_value(), valid) << step;
    ASSERT_EQ(out, valid ? expected : std::vector<unsigned char>(out.size())) << step;
    copies += valid ? 1 : 0;
  }
  EXPECT_GT(copies, 1000);
}

}  // namespace
}  // namespace tidepool::cuda
