#include <tidepool/cuda/pinned.h>

#include "pool/backends/cuda/pinner.h"
#include "pool/backends/cuda/slabs.h"
#include "pool/backends/host/pages.h"

namespace tidepool::cuda {

PinnedAllocator::PinnedAllocator(std::shared_ptr<const detail::Pinner> pinner)
    : pinner_(std::move(pinner)), slabs_(std::make_shared<detail::Slabs>(pinner_)) {}

PinnedAllocator::PinnedAllocator(Context context) : PinnedAllocator(registering_pinner(std::move(context))) {}

PinnedAllocator PinnedAllocator::locked() { return PinnedAllocator{locking_pinner()}; }

PinnedAllocator PinnedAllocator::automatic() {
  auto context = Context::primary();
  return context ? PinnedAllocator{std::move(*context)} : locked();
}

Result<PinnedMemory> PinnedAllocator::allocate(Bytes size, Reservation& reservation) const {
  if (size == Bytes{}) {
    return fail(errc::invalid_memory, "cannot allocate an empty block of pinned memory");
  }
  return slabs_->allocate(size, reservation).map([&](const std::shared_ptr<std::byte>& block) {
    return PinnedMemory{{block.get(), size.count()}, block};
  });
}

Bytes PinnedAllocator::cost(Bytes size, std::uint64_t count) { return detail::Slabs::cost(size, count); }

Result<PinnedMemory> PinnedAllocator::pin(std::span<std::byte> memory, Reservation& reservation) const {
  const Bytes start{reinterpret_cast<std::uintptr_t>(memory.data())};
  if (memory.empty() || start == Bytes{} || host::Pages::cost(start + Bytes{memory.size()}).overflowed()) {
    return fail(errc::invalid_memory, "cannot pin a range that is empty, null or past the last address");
  }
  return pinner_->pin(memory, reservation).map([&](std::shared_ptr<void> hold) {
    return PinnedMemory{memory, std::move(hold)};
  });
}

}  // namespace tidepool::cuda
