#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <tidepool/cuda/context.h>
#include <tidepool/pool/budget.h>

namespace tidepool::errc {
/// Locking the memory would take the process past RLIMIT_MEMLOCK.
inline constexpr ErrorKind memlock_limit{"memlock_limit"};
/// A range or a plane does not describe memory that the call can use.
inline constexpr ErrorKind invalid_memory{"invalid_memory"};
}  // namespace tidepool::errc

namespace tidepool::detail {
class Pinner;
class Slabs;
}  // namespace tidepool::detail

namespace tidepool::cuda {

/// Host memory that stays pinned, and charged, for as long as this lives. It may outlive the allocator, the
/// reservation and the budget, and may be destroyed on any thread.
class PinnedMemory {
 public:
  PinnedMemory(PinnedMemory&& other) noexcept
      : bytes_(std::exchange(other.bytes_, {})), hold_(std::move(other.hold_)) {}
  PinnedMemory& operator=(PinnedMemory&& other) noexcept {
    bytes_ = std::exchange(other.bytes_, {});
    hold_ = std::move(other.hold_);
    return *this;
  }
  ~PinnedMemory() = default;

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  friend class PinnedAllocator;
  PinnedMemory(std::span<std::byte> bytes, std::shared_ptr<void> hold)
      : bytes_(bytes), hold_(std::move(hold)) {}

  std::span<std::byte> bytes_;
  std::shared_ptr<void> hold_;
};

/// Makes host memory that cannot be swapped out. Copies share their slabs. Thread-safe.
class PinnedAllocator {
 public:
  /// Registers memory with the driver, which makes transfers fast in every context and on every GPU.
  explicit PinnedAllocator(Context context);
  /// Uses `mlock`, which needs no GPU and does nothing for the speed of transfers.
  [[nodiscard]] static PinnedAllocator locked();
  /// Registers in the first GPU's primary context, or is `locked` where that cannot be had.
  [[nodiscard]] static PinnedAllocator automatic();

  /// Uninitialised memory, aligned to 256 bytes. Blocks of up to 512 KiB share slabs. A slab is charged whole
  /// to the reservation of the call that makes it, and is released with its last block. Fails as
  /// `Reservation::charge` does, with `out_of_memory`, or with `memlock_limit`.
  [[nodiscard]] Result<PinnedMemory> allocate(Bytes size, Reservation& reservation) const;

  /// What `count` blocks of `size` are charged. With that floor, an allocator that is used for no other size
  /// can always have so many.
  [[nodiscard]] static Bytes cost(Bytes size, std::uint64_t count = 1);

  /// Pins memory that the caller owns, and must not free before the result is destroyed. It need not be
  /// aligned, and is charged for each page that it touches. A range within one that is already pinned in this
  /// way shares that pin and its charge. One that overlaps another in part fails with `invalid_memory`.
  [[nodiscard]] Result<PinnedMemory> pin(std::span<std::byte> memory, Reservation& reservation) const;

 private:
  explicit PinnedAllocator(std::shared_ptr<const detail::Pinner> pinner);

  std::shared_ptr<const detail::Pinner> pinner_;
  std::shared_ptr<detail::Slabs> slabs_;
};

}  // namespace tidepool::cuda
