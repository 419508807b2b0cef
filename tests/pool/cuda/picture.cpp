#include "tests/pool/cuda/picture.h"

#include <algorithm>
#include <cstring>

#include "tests/pool/cuda/fixtures.h"

namespace tidepool::test {
namespace {

constexpr std::size_t guard_bytes = 67;

void transfer(const cuda::Allocation& device, CUDA_MEMCPY2D copy) {
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes = device.size.count();
  copy.Height = 1;
  must(cuda::in_context(device.context, [&](const cuda::Driver& cu) {
    return cu.copy_2d(&copy, nullptr).and_then([&] { return cu.stream_synchronize(nullptr); });
  }));
}

}  // namespace

Picture::Picture(std::vector<cuda::PlaneSize> sizes, std::uint64_t padding)
    : sizes_(std::move(sizes)), size_(guard_bytes) {
  for (const cuda::PlaneSize& size : sizes_) {
    planes_.push_back({.offset = size_, .pitch = size.row_bytes + padding});
    size_ += planes_.back().pitch * size.rows + guard_bytes;
  }
}

std::vector<cuda::Plane> Picture::planes_in(const cuda::Allocation& allocation) const {
  std::vector<cuda::Plane> planes = planes_;
  for (cuda::Plane& plane : planes) {
    plane.allocation = allocation;
  }
  return planes;
}

std::vector<std::byte> Picture::blank(std::uint8_t guard) const {
  std::vector<std::byte> bytes(size_);
  std::memset(bytes.data(), guard, size_);
  return bytes;
}

std::vector<std::byte> Picture::drawn(std::uint8_t guard) const {
  std::vector<std::byte> bytes = blank(guard);
  std::uint32_t noise = 1;
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    const auto [row_bytes, rows] = sizes_[i];
    for (std::uint64_t y = 0; y < rows; ++y) {
      std::byte* row = &bytes[planes_[i].offset + y * planes_[i].pitch];
      for (std::uint64_t x = 0; x < row_bytes; ++x) {
        noise = noise * 1664525 + 1013904223;
        row[x] = static_cast<std::byte>(noise >> 24U);
      }
    }
  }
  return bytes;
}

Buffer::Buffer(const std::vector<std::byte>& content, const cuda::PinnedAllocator& allocator,
               Reservation& reservation)
    : memory_(must(allocator.allocate(Bytes{content.size()}, reservation))) {
  std::memcpy(std::get<cuda::PinnedMemory>(memory_).bytes().data(), content.data(), content.size());
}

Buffer::Buffer(const std::vector<std::byte>& content, const cuda::Context& context)
    : memory_(must(cuda::DeviceMemory::allocate(context, Bytes{content.size()}))) {
  transfer(allocation(), {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = content.data(),
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = allocation().address});
}

cuda::Allocation Buffer::allocation() {
  if (const auto* device = std::get_if<cuda::DeviceMemory>(&memory_)) {
    return device->allocation();
  }
  const auto* pinned = std::get_if<cuda::PinnedMemory>(&memory_);
  const std::span<std::byte> bytes = pinned != nullptr ? pinned->bytes() : std::span{std::get<0>(memory_)};
  return cuda::Allocation::host(bytes.data(), Bytes{bytes.size()});
}

std::vector<std::byte> Buffer::content() {
  const cuda::Allocation whole = allocation();
  std::vector<std::byte> bytes(whole.size.count());
  if (whole.context == nullptr) {
    std::memcpy(bytes.data(), reinterpret_cast<const void*>(whole.address), bytes.size());
  } else {
    transfer(whole, {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                     .srcDevice = whole.address,
                     .dstMemoryType = CU_MEMORYTYPE_HOST,
                     .dstHost = bytes.data()});
  }
  return bytes;
}

testing::AssertionResult holds(Buffer& buffer, const std::vector<std::byte>& expected) {
  const std::vector<std::byte> found = buffer.content();
  if (found.size() == expected.size() && std::memcmp(found.data(), expected.data(), found.size()) == 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "byte " << std::ranges::mismatch(found, expected).in1 - found.begin()
                                     << " of " << found.size() << " differs";
}

}  // namespace tidepool::test
