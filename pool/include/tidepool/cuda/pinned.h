#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <tidepool/cuda/context.h>
#include <tidepool/pool/budget.h>

// A slab is made for 16 blocks or 2 MiB, whichever is less. Memory that other code has registered is
// refused. Ranges that overlap in part are refused because the driver cannot copy across two registrations.
// If the context has no owner, do not destroy a block on one thread while another destroys the context.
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

/// Allocates host memory that cannot be swapped out. Copies of an allocator share its slabs. Thread-safe.
class PinnedAllocator {
 public:
  /// Registers memory with the driver, which makes transfers fast in every context and on every GPU.
  explicit PinnedAllocator(Context context);
  /// Uses `mlock`, which needs no GPU but does not speed up transfers.
  [[nodiscard]] static PinnedAllocator locked();
  /// Registers memory in the first GPU's primary context, or falls back to `locked` if there is none.
  [[nodiscard]] static PinnedAllocator automatic();

  /// Returns uninitialised memory, aligned to 256 bytes. Blocks of up to 512 KiB share slabs. A whole slab is
  /// charged to the reservation of the call that creates it, and is released with its last block. Fails as
  /// `Reservation::charge` does, with `out_of_memory`, or with `memlock_limit`.
  [[nodiscard]] Result<PinnedMemory> allocate(Bytes size, Reservation& reservation) const;

  /// The bytes charged for `count` blocks of `size`. With a floor that large, the budget never refuses that
  /// many blocks, provided that the allocator is used for no other size.
  [[nodiscard]] static Bytes cost(Bytes size, std::uint64_t count = 1);

  /// Pins memory that the caller owns, and must not free before the result is destroyed. The range need not
  /// be aligned, and is charged for each page that it touches. A range inside one that this call has already
  /// pinned shares that pin and its charge. A partial overlap fails with `invalid_memory`.
  [[nodiscard]] Result<PinnedMemory> pin(std::span<std::byte> memory, Reservation& reservation) const;

 private:
  explicit PinnedAllocator(std::shared_ptr<const detail::Pinner> pinner);

  std::shared_ptr<const detail::Pinner> pinner_;
  std::shared_ptr<detail::Slabs> slabs_;
};

}  // namespace tidepool::cuda
