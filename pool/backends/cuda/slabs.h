#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pool/backends/cuda/pinner.h"

namespace tidepool::detail {

/// Cuts blocks out of pinned pages, however those are pinned. Make it with `std::make_shared`. Thread-safe.
class Slabs : public std::enable_shared_from_this<Slabs> {
 public:
  static constexpr Bytes alignment{256};

  explicit Slabs(std::shared_ptr<const Pinner> pinner) : pinner_(std::move(pinner)) {}

  /// The block's first byte. It keeps this object alive. `size` must not be zero.
  [[nodiscard]] Result<std::shared_ptr<std::byte>> allocate(Bytes size, Reservation& reservation);
  /// The most that is pinned for `count` blocks of one size.
  [[nodiscard]] static Bytes cost(Bytes size, std::uint64_t count);

 private:
  struct Slab;
  struct Place {
    Slab* slab;
    std::size_t offset;
  };

  [[nodiscard]] Result<Place> find_or_grow(Bytes length, Reservation& reservation);
  [[nodiscard]] std::optional<Place> find(Bytes length);
  [[nodiscard]] Result<std::shared_ptr<Slab>> make_slab(Bytes size, Reservation& reservation) const;
  void release(Place place, Bytes length);

  std::shared_ptr<const Pinner> pinner_;
  /// Held while a slab is made or destroyed, so that no more are charged at once than `cost` says. It comes
  /// before `mutex_`; blocks come and go in other slabs meanwhile.
  std::mutex pinning_;
  /// Guards the list, and the gaps of each slab.
  std::mutex mutex_;
  std::vector<std::shared_ptr<Slab>> slabs_;
};

}  // namespace tidepool::detail
