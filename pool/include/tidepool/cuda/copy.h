#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <tidepool/cuda/pinned.h>

/// What the driver's `CUstream` points to.
struct CUstream_st;

// Each pitch must be under 2 GiB, which rules out negative ones. Peer access is turned on and left on. A
// staged copy always waits, and without a reservation fails with `unsupported_setting`.
namespace tidepool::cuda {

/// A non-owning reference to memory that holds one or more planes.
struct Allocation {
  /// Host memory may be pageable or pinned.
  [[nodiscard]] static Allocation host(void* data, Bytes size) {
    return {reinterpret_cast<std::uintptr_t>(data), size};
  }
  [[nodiscard]] static Allocation host(const void* data, Bytes size) {
    return {reinterpret_cast<std::uintptr_t>(data), size, nullptr, true};
  }
  [[nodiscard]] static Allocation device(const Context& context, std::uint64_t address, Bytes size) {
    return {address, size, context.handle()};
  }

  std::uint64_t address = 0;
  Bytes size;
  /// Null for host memory.
  CUctx_st* context = nullptr;
  bool read_only = false;
};

/// Where the rows of one plane of a frame lie.
struct Plane {
  Allocation allocation;
  /// Bytes from the start of the allocation to the first row.
  std::uint64_t offset = 0;
  /// Bytes from the start of one row to the start of the next. The last row needs no padding.
  std::uint64_t pitch = 0;
};

/// The size of a plane without its padding.
struct PlaneSize {
  std::uint64_t row_bytes = 0;
  std::uint64_t rows = 0;

  bool operator==(const PlaneSize&) const = default;
};

/// `p010` and the formats that end in 16 store each sample in two bytes, whatever the bit depth. Later
/// versions may add formats.
enum class PixelFormat { nv12, p010, yuv420, yuv420_16, yuv422, yuv422_16, yuv444, yuv444_16 };

/// Chroma of an odd width or height is rounded up.
[[nodiscard]] std::vector<PlaneSize> plane_sizes(PixelFormat format, std::uint32_t width,
                                                 std::uint32_t height);

struct CopyOptions {
  /// A stream of the source's context, or of the target's if the source is on the host. Null is that
  /// context's default stream. Work on other streams that uses either frame must have finished.
  CUstream_st* stream = nullptr;
  /// If false, the copy may still be running on the stream when the call returns.
  bool wait = true;
  /// Charged for up to 4 MiB of pinned memory while a copy is staged through the host. If it is null, a copy
  /// that needs staging fails.
  Reservation* staging = nullptr;
  /// Stages any copy from device to device, as if its GPUs had no peer access.
  bool force_staging = false;
};

/// Copies `sizes[i]` from `from[i]` to `to[i]`, and leaves padding untouched. The planes of one frame must be
/// all on the host or all in one context. A copy from host to host needs no driver.
///
/// Every plane is validated before anything is copied: its rows must fit its pitch, it must lie within its
/// allocation both as stated and as the driver knows it, and no source may overlap a target. Otherwise the
/// call fails with `invalid_memory`. Any thread may call it.
[[nodiscard]] Result<> copy_frame(std::span<const Plane> from, std::span<const Plane> to,
                                  std::span<const PlaneSize> sizes, const CopyOptions& options = {});

}  // namespace tidepool::cuda
