#include "pool/backends/cuda/slabs.h"

#include <algorithm>
#include <map>

#include "pool/backends/host/pages.h"

namespace tidepool::detail {
namespace {

constexpr Bytes largest_shared = kib(512);
constexpr Bytes largest_slab = mib(2);
/// This limit keeps a few tiny blocks from pinning megabytes.
constexpr std::uint64_t max_blocks = 16;

Bytes slab_size_for(Bytes length) {
  const std::uint64_t blocks =
      length > largest_shared ? 1 : std::min(max_blocks, largest_slab.count() / length.count());
  return host::Pages::cost(length * blocks);
}

}  // namespace

struct Slabs::Slab {
  host::Pages pages;
  /// This is declared after the pages, so that they are unpinned before they are unmapped.
  std::shared_ptr<void> pin;
  /// False if the slab is one large block. A small block placed in it would keep all of its pages pinned.
  bool shared = false;
  std::size_t used = 0;
  /// Maps the offset of each free range to its length. Adjacent free ranges are always merged.
  std::map<std::size_t, std::size_t> gaps;

  [[nodiscard]] auto gap_for(std::size_t length) const {
    return std::ranges::find_if(gaps, [&](const auto& gap) { return gap.second >= length; });
  }

  std::size_t take(std::size_t length) {
    const auto [offset, room] = *gap_for(length);
    gaps.erase(offset);
    if (room > length) {
      gaps.emplace(offset + length, room - length);
    }
    used += length;
    return offset;
  }

  void give_back(std::size_t offset, std::size_t length) {
    used -= length;
    if (const auto following = gaps.extract(offset + length)) {
      length += following.mapped();
    }
    const auto after = gaps.lower_bound(offset);
    const auto before = after == gaps.begin() ? gaps.end() : std::prev(after);
    if (before != gaps.end() && before->first + before->second == offset) {
      before->second += length;
    } else {
      gaps.emplace(offset, length);
    }
  }
};

Bytes Slabs::cost(Bytes size, std::uint64_t count) {
  if (size == Bytes{} || count == 0) {
    return {};
  }
  const Bytes length = size.rounded_up(alignment);
  const Bytes slab = slab_size_for(length);
  return slab * ((count - 1) / (slab.count() / length.count()) + 1);
}

Result<std::shared_ptr<std::byte>> Slabs::allocate(Bytes size, Reservation& reservation) {
  const Bytes length = size.rounded_up(alignment);
  if (slab_size_for(length).overflowed()) {
    return fail(errc::size_overflow, "a block of pinned memory is too large to count");
  }
  return find_or_grow(length, reservation).map([&](SlabOffset place) {
    return std::shared_ptr<std::byte>{
        place.slab->pages.data() + place.offset,
        [self = shared_from_this(), place, length](std::byte*) { self->release(place, length); }};
  });
}

Result<Slabs::SlabOffset> Slabs::find_or_grow(Bytes length, Reservation& reservation) {
  if (const auto place = find(length)) {
    return *place;
  }
  const std::scoped_lock pinning{pinning_};
  if (const auto place = find(length)) {
    return *place;
  }
  auto made = make_slab(slab_size_for(length), reservation);
  // The budget or RLIMIT_MEMLOCK may have room for the block, though not for a slab.
  if (const Bytes least = host::Pages::cost(length); !made && least < slab_size_for(length)) {
    made = make_slab(least, reservation);
  }
  return made.map([&](const std::shared_ptr<Slab>& slab) {
    slab->shared = length <= largest_shared;
    const std::scoped_lock lock{mutex_};
    slabs_.push_back(slab);
    return SlabOffset{slab.get(), slab->take(length.count())};
  });
}

// The fullest slab with room is taken, so that the others can empty.
std::optional<Slabs::SlabOffset> Slabs::find(Bytes length) {
  if (length > largest_shared) {
    return std::nullopt;
  }
  const std::scoped_lock lock{mutex_};
  Slab* best = nullptr;
  for (const auto& slab : slabs_) {
    if (slab->shared && slab->gap_for(length.count()) != slab->gaps.end() &&
        (best == nullptr || slab->used > best->used)) {
      best = slab.get();
    }
  }
  return best == nullptr ? std::nullopt : std::optional{SlabOffset{best, best->take(length.count())}};
}

Result<std::shared_ptr<Slabs::Slab>> Slabs::make_slab(Bytes size, Reservation& reservation) const {
  // The pages take no memory until they are pinned, and pinning charges them first.
  return host::Pages::allocate(size).and_then([&](host::Pages pages) {
    return pinner_->pin({pages.data(), size.count()}, reservation).map([&](std::shared_ptr<void> pin) {
      return std::make_shared<Slab>(
          Slab{.pages = std::move(pages), .pin = std::move(pin), .gaps = {{0, size.count()}}});
    });
  });
}

void Slabs::release(SlabOffset place, Bytes length) {
  if (const std::scoped_lock lock{mutex_}; place.slab->used > length.count()) {
    place.slab->give_back(place.offset, length.count());
    return;
  }
  const std::scoped_lock pinning{pinning_};
  std::shared_ptr<Slab> empty;  // Declared here to be unpinned after `mutex_` is released.
  const std::scoped_lock lock{mutex_};
  place.slab->give_back(place.offset, length.count());
  if (place.slab->used == 0) {
    const auto found =
        std::ranges::find_if(slabs_, [&](const auto& slab) { return slab.get() == place.slab; });
    empty = std::move(*found);
    slabs_.erase(found);
  }
}

}  // namespace tidepool::detail
