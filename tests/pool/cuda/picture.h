#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include <gtest/gtest.h>
#include <tidepool/cuda/copy.h>

#include "pool/backends/cuda/device_memory.h"

namespace tidepool::test {

/// Where a frame's planes lie in one allocation, with guard bytes around each and `padding` after each row.
class Picture {
 public:
  Picture(std::vector<cuda::PlaneSize> sizes, std::uint64_t padding);

  [[nodiscard]] const std::vector<cuda::PlaneSize>& sizes() const { return sizes_; }
  [[nodiscard]] std::vector<cuda::Plane> planes_in(const cuda::Allocation& allocation) const;

  /// The allocation with `guard` in every byte.
  [[nodiscard]] std::vector<std::byte> blank(std::uint8_t guard) const;
  /// Like `blank`, with samples that depend on their plane, row and column, but not on the padding.
  [[nodiscard]] std::vector<std::byte> drawn(std::uint8_t guard) const;

 private:
  std::vector<cuda::PlaneSize> sizes_;
  std::vector<cuda::Plane> planes_;
  std::size_t size_;
};

/// Bytes in pageable, pinned or device memory. They are written and read without `copy_frame`, which is under
/// test.
class Buffer {
 public:
  explicit Buffer(std::vector<std::byte> content) : memory_(std::move(content)) {}
  Buffer(const std::vector<std::byte>& content, const cuda::PinnedAllocator& allocator,
         Reservation& reservation);
  Buffer(const std::vector<std::byte>& content, const cuda::Context& context);

  [[nodiscard]] cuda::Allocation allocation();
  [[nodiscard]] std::vector<std::byte> content();

 private:
  std::variant<std::vector<std::byte>, cuda::PinnedMemory, cuda::DeviceMemory> memory_;
};

/// Compares without printing megabytes.
[[nodiscard]] testing::AssertionResult holds(Buffer& buffer, const std::vector<std::byte>& expected);

}  // namespace tidepool::test
