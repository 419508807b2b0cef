#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <tidepool/pool/budget.h>

namespace tidepool::detail {

/// A way to keep host memory from being swapped out. Thread-safe.
class Pinner {
 public:
  virtual ~Pinner() = default;

  /// Pins a range, which must not be empty, and charges its pages until the result is destroyed. The result
  /// may outlive this object.
  [[nodiscard]] virtual Result<std::shared_ptr<void>> pin(std::span<std::byte> range,
                                                          Reservation& reservation) const = 0;
};

/// A slab allocator for pinned memory. Create it with `std::make_shared`. Thread-safe.
class Slabs : public std::enable_shared_from_this<Slabs> {
 public:
  static constexpr Bytes alignment{256};

  explicit Slabs(std::shared_ptr<const Pinner> pinner) : pinner_(std::move(pinner)) {}

  /// Returns a block that keeps this object alive. `size` must not be zero.
  [[nodiscard]] Result<std::shared_ptr<std::byte>> allocate(Bytes size, Reservation& reservation);
  /// The most that is pinned for `count` blocks of one size.
  [[nodiscard]] static Bytes cost(Bytes size, std::uint64_t count);

 private:
  struct Slab;
  struct SlabOffset {
    Slab* slab;
    std::size_t offset;
  };

  [[nodiscard]] Result<SlabOffset> find_or_grow(Bytes length, Reservation& reservation);
  [[nodiscard]] std::optional<SlabOffset> find(Bytes length);
  [[nodiscard]] Result<std::shared_ptr<Slab>> make_slab(Bytes size, Reservation& reservation) const;
  void release(SlabOffset place, Bytes length);

  std::shared_ptr<const Pinner> pinner_;
  /// This is held while a slab is created or destroyed, so that the total charge never exceeds `cost`. Lock
  /// it before `mutex_`. Blocks in existing slabs can be allocated and freed without it.
  std::mutex pinning_;
  /// Guards the list, and the gaps of each slab.
  std::mutex mutex_;
  std::vector<std::shared_ptr<Slab>> slabs_;
};

}  // namespace tidepool::detail
