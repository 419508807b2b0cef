// These tests run on a real GPU. They also run on the fake driver, to check that it behaves like the real
// one.

#include <algorithm>
#include <array>
#include <iostream>

#include "pool/backends/cuda/context.h"
#include "pool/backends/cuda/gpu.h"
#include "pool/backends/cuda/inventory.h"
#include "pool/backends/cuda/usage.h"
#include "pool/backends/host/pages.h"
#include "tests/pool/cuda/fixtures.h"
#include "tests/pool/cuda/picture.h"

namespace tidepool::cuda {
namespace {

using namespace test;

enum class Place { pageable, pinned, device, other_context };

class OnDevice : public testing::Test {
 protected:
  // A context takes a while to make, so the tests share two.
  static void SetUpTestSuite() {
    primary = Context::primary();
    second = create_context(0);
  }
  static void TearDownTestSuite() { primary = second = fail(Error{}); }

  void SetUp() override {
    if (!primary && primary.error().is(errc::device_unavailable)) {
      GTEST_SKIP() << primary.error().message;
    }
    must(primary);
    must(second);
  }

  Buffer buffer_in(Place place, const std::vector<std::byte>& content) {
    if (place == Place::pageable) {
      return Buffer{content};
    }
    return place == Place::pinned ? Buffer{content, PinnedAllocator{*primary}, holder.reservation}
                                  : Buffer{content, place == Place::device ? *primary : *second};
  }

  /// Copies a frame, and expects the target to hold the picture with its guard bytes intact.
  void expect_copy(Place from, Place to, const std::vector<PlaneSize>& sizes,
                   const CopyOptions& options = {}) {
    SCOPED_TRACE(testing::Message() << "from place " << static_cast<int>(from) << " to "
                                    << static_cast<int>(to) << ", " << sizes[0].row_bytes << " bytes by "
                                    << sizes[0].rows);
    const Picture source{sizes, 13};
    const Picture target{sizes, 64};
    Buffer in = buffer_in(from, source.drawn(0x11));
    Buffer out = buffer_in(to, target.blank(0xee));
    must(copy_frame(source.planes_in(in.allocation()), target.planes_in(out.allocation()), sizes, options));
    EXPECT_TRUE(holds(out, target.drawn(0xee)));
  }

  static bool is_registered(const std::byte* memory) {
    CUcontext owner = nullptr;
    return in_context(*primary,
                      [&](const Driver& cu) {
                        return cu.pointer_attribute(&owner, pointer_context,
                                                    reinterpret_cast<CUdeviceptr>(memory));
                      })
        .has_value();
  }

  /// Downloads a row of sevens into all of the range.
  static void expect_download(std::span<std::byte> range, const Context& context) {
    const std::vector<std::byte> sevens(range.size(), std::byte{7});
    Buffer row{sevens, context};
    std::ranges::fill(range, std::byte{0});
    must(copy_frame(std::array{Plane{row.allocation(), 0, range.size()}},
                    std::array{Plane{Allocation::host(range.data(), Bytes{range.size()}), 0, range.size()}},
                    std::array{PlaneSize{range.size(), 1}}));
    EXPECT_TRUE(std::ranges::equal(range, sevens));
  }

  static inline Result<Context> primary = fail(Error{});
  static inline Result<Context> second = fail(Error{});
  TestBudget holder;
};

TEST_F(OnDevice, TheInventoryNamesAGpuAsTheDriverDoes) {
  const NvidiaGpu gpu = must(gpu_of(*primary));
  std::cout << gpu.name << ", " << gpu.uuid << ", " << gpu.pci_address << ", " << to_string(gpu.memory)
            << '\n';
  const std::vector<NvidiaGpu> installed = installed_gpus();
  const auto listed = std::ranges::find(installed, gpu.domain(), &NvidiaGpu::domain);
  ASSERT_NE(listed, installed.end());
  EXPECT_EQ(listed->name, gpu.name);
  EXPECT_EQ(listed->pci_address, gpu.pci_address);
  EXPECT_GE(listed->memory, gpu.memory);
  // The automatic limit comes from the listed size, part of which the driver keeps for itself.
  EXPECT_LT(Limits::automatic().device, gpu.memory);
}

TEST_F(OnDevice, CopiesInEveryDirectionAndLeavesGuardBytes) {
  const std::array places{Place::pageable, Place::pinned, Place::device, Place::other_context};
  for (const Place from : places) {
    for (const Place to : places) {
      expect_copy(from, to, plane_sizes(PixelFormat::nv12, 1, 1));
      expect_copy(from, to, plane_sizes(PixelFormat::nv12, 321, 179));
      expect_copy(from, to, plane_sizes(PixelFormat::p010, 641, 361));
      expect_copy(from, to, plane_sizes(PixelFormat::yuv420, 35, 19));
    }
  }
  EXPECT_EQ(holder.charged(), Bytes{});
}

TEST_F(OnDevice, StagesAFrameOfAnySizeThroughFourMebibytes) {
  const CopyOptions staged{.staging = &holder.reservation, .force_staging = true};
  expect_copy(Place::device, Place::other_context, plane_sizes(PixelFormat::nv12, 33, 17), staged);
  expect_copy(Place::device, Place::device, plane_sizes(PixelFormat::yuv420, 1279, 719), staged);
  expect_copy(Place::device, Place::other_context, plane_sizes(PixelFormat::p010, 2559, 1439), staged);
  expect_copy(Place::other_context, Place::device, {{mib(2).count() + 5, 2}}, staged);
  EXPECT_EQ(holder.peak(), mib(4));
  EXPECT_EQ(holder.charged(), Bytes{});
}

TEST_F(OnDevice, CopiesInTheOrderOfAStream) {
  const Picture picture{plane_sizes(PixelFormat::p010, 641, 361), 30};
  Buffer in = buffer_in(Place::pinned, picture.drawn(0));
  Buffer between = buffer_in(Place::device, picture.blank(0));
  Buffer out = buffer_in(Place::pinned, picture.blank(0));
  const Stream stream = must(Stream::create(*primary));
  const CopyOptions queued{.stream = stream.handle(), .wait = false};
  const auto on_device = picture.planes_in(between.allocation());
  must(copy_frame(picture.planes_in(in.allocation()), on_device, picture.sizes(), queued));
  must(copy_frame(on_device, picture.planes_in(out.allocation()), picture.sizes(), queued));
  must(stream.synchronize());
  EXPECT_TRUE(holds(out, picture.drawn(0)));
}

TEST_F(OnDevice, RefusesAPlanePastWhatTheDriverAllocated) {
  const std::vector<std::byte> zeros(4096);
  Buffer host{std::vector<std::byte>(8192, std::byte{1})};
  Buffer device = buffer_in(Place::device, zeros);
  Allocation overstated = device.allocation();
  overstated.size = mib(1);
  const auto copy_to = [&](std::uint64_t offset) {
    const Plane source{host.allocation(), 0, 64};
    return outcome(copy_frame(std::array{source, source},
                              std::array{Plane{overstated, 0, 64}, Plane{overstated, offset, 64}},
                              std::array{PlaneSize{64, 32}, PlaneSize{64, 32}}));
  };
  EXPECT_EQ(copy_to(2049), "invalid_memory");
  EXPECT_TRUE(holds(device, zeros));
  EXPECT_EQ(copy_to(2048), "ok");
  device = Buffer{zeros};
  EXPECT_EQ(copy_to(2048), "invalid_memory") << "it has been freed";
}

TEST_F(OnDevice, ABlockIsRegisteredForAllContextsUntilItsSlabIsEmpty) {
  const PinnedAllocator allocator{*second};
  std::optional first = must(allocator.allocate(kib(100), holder.reservation));
  std::optional last = must(allocator.allocate(kib(100), holder.reservation));
  const std::byte* address = first->bytes().data();
  EXPECT_EQ(holder.charged(), PinnedAllocator::cost(kib(100)));
  expect_download(last->bytes(), *primary);
  first.reset();
  EXPECT_TRUE(is_registered(address));
  last.reset();
  EXPECT_FALSE(is_registered(address));
  EXPECT_EQ(holder.charged(), Bytes{});
}

TEST_F(OnDevice, RegistersUnalignedRangesThatShareAPage) {
  const host::Pages pages = must(host::Pages::allocate(kib(64)));
  const std::span left{pages.data() + 3, 5000};
  const std::span right{pages.data() + 5003, 5000};
  const PinnedAllocator allocator{*primary};
  std::optional first = must(allocator.pin(left, holder.reservation));
  std::optional other = must(allocator.pin(right, holder.reservation));
  expect_download(left, *primary);
  expect_download(right, *primary);
  first.reset();
  EXPECT_TRUE(is_registered(right.data()));
  expect_download(right, *second);
  other.reset();
  EXPECT_FALSE(is_registered(right.data()));
  EXPECT_EQ(holder.charged(), Bytes{});
}

TEST_F(OnDevice, ARegistrationLeavesANeighbourOnItsPageUsable) {
  const host::Pages pages = must(host::Pages::allocate(kib(64)));
  const PinnedMemory pinned =
      must(PinnedAllocator{*primary}.pin({pages.data() + 3, 5000}, holder.reservation));
  expect_download({pages.data() + 5003, 20000}, *primary);
}

TEST_F(OnDevice, ARangePinnedTwiceStaysRegisteredUntilBothPinsAreReleased) {
  std::vector<std::byte> memory(kib(300).count());
  std::optional whole = must(PinnedAllocator{*primary}.pin(memory, holder.reservation));
  const Bytes charged = holder.charged();
  std::optional again = must(PinnedAllocator{*second}.pin(memory, holder.reservation));
  whole.reset();
  EXPECT_EQ(holder.charged(), charged);
  EXPECT_TRUE(is_registered(memory.data()));
  expect_download(memory, *second);
  again.reset();
  EXPECT_FALSE(is_registered(memory.data()));
}

TEST_F(OnDevice, ABlockKeepsItsContextAlive) {
  const PinnedMemory block =
      must(PinnedAllocator{must(create_context(0))}.allocate(mib(1), holder.reservation));
  EXPECT_TRUE(is_registered(block.bytes().data()));
  expect_download(block.bytes(), *primary);
}

TEST_F(OnDevice, ABlockOutlivesABorrowedContext) {
  std::optional short_lived = must(create_context(0));
  const PinnedAllocator allocator{Context::borrow(short_lived->handle())};
  const std::byte* early = must(allocator.allocate(mib(1), holder.reservation)).bytes().data();
  EXPECT_FALSE(is_registered(early));
  std::optional block = must(allocator.allocate(mib(1), holder.reservation));
  short_lived.reset();
  EXPECT_FALSE(is_registered(block->bytes().data()));
  expect_download(block->bytes(), *primary);
  block.reset();
  EXPECT_EQ(holder.charged(), Bytes{});
}

// This test needs the GPU to itself.
TEST_F(OnDevice, ReportedMemoryRisesByTheCostAndFallsAfterAFree) {
  for (const auto& [size, count] :
       {std::pair{Bytes{24'883'200}, 2}, {mib(1) + kib(300), 8}, {kib(300), 60}}) {
    const Bytes before = must(usage_of(*primary)).used();
    std::vector<DeviceMemory> frames;
    frames.reserve(count);
    for (int i = 0; i < count; ++i) {
      frames.push_back(must(DeviceMemory::allocate(*primary, size)));
    }
    const Bytes rise = must(usage_of(*primary)).used() - before;
    const Bytes expected = DeviceMemory::cost(size) * count;
    EXPECT_LE(std::max(rise - expected, expected - rise), mib(2))
        << to_string(size) << " each took " << to_string(rise) << ", not " << to_string(expected);
    frames.clear();
    EXPECT_LE(must(usage_of(*primary)).used(), before);
  }
}

TEST_F(OnDevice, ProcessUsageRisesAndFalls) {
  ProcessUsageReader own{*primary};
  const std::optional<Bytes> before = own.read();
  if (!before) {
    GTEST_SKIP() << "NVML does not tell this process from others here";
  }
  EXPECT_LE(*before, must(usage_of(*primary)).used());
  std::optional memory = must(DeviceMemory::allocate(*primary, mib(32)));
  EXPECT_EQ(own.read(), *before + mib(32));
  memory.reset();
  EXPECT_EQ(own.read(), before);
}

TEST_F(OnDevice, AnAllocationTooLargeIsOutOfMemory) {
  const auto memory = DeviceMemory::allocate(*primary, must(usage_of(*primary)).total * 2);
  ASSERT_EQ(outcome(memory), "out_of_memory");
  EXPECT_TRUE(memory.error().message.starts_with("cuMemAlloc")) << memory.error().message;
}

}  // namespace
}  // namespace tidepool::cuda
