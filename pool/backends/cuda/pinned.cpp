#include <cerrno>
#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <tidepool/cuda/pinned.h>
#include <unistd.h>

#include "pool/backends/cuda/context.h"
#include "pool/backends/cuda/pinned_ranges.h"
#include "pool/backends/cuda/slabs.h"
#include "pool/backends/host/pages.h"
#include "pool/backends/host/system.h"

namespace tidepool::cuda {
namespace {

// The system calls are made directly, because the sanitizers replace libc's with ones that do nothing.

void unlock(std::span<std::byte> pages) { ::syscall(SYS_munlock, pages.data(), pages.size()); }

Result<> lock(std::span<std::byte> pages) {
  if (::syscall(SYS_mlock, pages.data(), pages.size()) == 0) {
    return {};
  }
  const int why = errno;
  unlock(pages);  // A failed mlock may leave some of the pages locked.
  const Bytes size{pages.size()};
  const Bytes locked = host::locked_memory();
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  if (const Bytes most{limit.rlim_cur}; (why == ENOMEM || why == EPERM) && locked + size > most) {
    auto refusal =
        fail(errc::memlock_limit,
             fmt::format(
                 "cannot lock {} of memory: RLIMIT_MEMLOCK is {}, and {} is locked already. Raise it to at "
                 "least {} KiB (`ulimit -l`, systemd's LimitMEMLOCK or Docker's --ulimit memlock), or give "
                 "the process CAP_IPC_LOCK",
                 to_string(size), to_string(most), to_string(locked), (locked + size).count() / 1024));
    refusal.value().shortfall = Shortfall{Domain::host().name(), size, most - locked};
    return refusal;
  }
  return fail(why == EAGAIN ? errc::out_of_memory : errc::invalid_memory,
              fmt::format("mlock of {} failed: {}", to_string(size), std::strerror(why)));
}

/// Pins memory with `mlock`.
class LockingPinner final : public detail::Pinner {
 public:
  Result<std::shared_ptr<void>> pin(std::span<std::byte> range, Reservation& reservation) const override {
    static auto& locked = *new PinnedRanges;  // Never destroyed: frames may be freed during exit.
    return locked.hold(range, reservation, lock, unlock);
  }
};

// The exact range is registered, not its whole pages. The driver refuses a copy that starts inside a
// registration and runs past its end, which would break copies of a neighbouring buffer on the last page.
Result<> register_range(const Context& context, std::span<std::byte> range) {
  return in_context(context, [&](const Driver& cu) -> Result<> {
    const CUresult code = cu.host_register.function(range.data(), range.size(), register_portable);
    auto registered = check(code, cu.host_register.name);
    if (code == status::host_memory_already_registered || code == status::invalid_value) {
      return fail(errc::invalid_memory, registered.error().message);
    }
    return registered;
  });
}

/// A destroyed context loses its registrations. This detects that without using the possibly dangling handle.
bool context_was_destroyed(const Context& context, std::byte* memory) {
  CUcontext owner = nullptr;
  const CUresult code =
      (*driver())->pointer_attribute.function(&owner, pointer_context, reinterpret_cast<CUdeviceptr>(memory));
  return code == status::invalid_value || (code == CUDA_SUCCESS && owner != context.handle());
}

void unregister(const Context& context, std::byte* memory) {
  if (context.is_kept_alive() || !context_was_destroyed(context, memory)) {
    (void)in_context(context, [&](const Driver& cu) { return cu.host_unregister(memory); });
  }
}

/// Pins memory by registering it with the driver in one context. The registration is valid in every context.
class RegisteringPinner final : public detail::Pinner {
 public:
  explicit RegisteringPinner(Context context) : context_(std::move(context)) {}

  Result<std::shared_ptr<void>> pin(std::span<std::byte> range, Reservation& reservation) const override {
    static auto& registered = *new PinnedRanges;  // Never destroyed: frames may be freed during exit.
    return registered.hold(
        range, reservation, [&](std::span<std::byte>) { return register_range(context_, range); },
        [context = context_, range](std::span<std::byte>) { unregister(context, range.data()); });
  }

 private:
  Context context_;
};

}  // namespace

PinnedAllocator::PinnedAllocator(std::shared_ptr<const detail::Pinner> pinner)
    : pinner_(std::move(pinner)), slabs_(std::make_shared<detail::Slabs>(pinner_)) {}

PinnedAllocator::PinnedAllocator(Context context)
    : PinnedAllocator(std::make_shared<RegisteringPinner>(std::move(context))) {}

PinnedAllocator PinnedAllocator::locked() { return PinnedAllocator{std::make_shared<LockingPinner>()}; }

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
