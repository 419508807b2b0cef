#include <cerrno>
#include <cstring>

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <tidepool/cuda/pinned.h>
#include <unistd.h>

#include "pool/backends/cuda/pinned_ranges.h"
#include "pool/backends/cuda/pinner.h"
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

class LockingPinner final : public detail::Pinner {
 public:
  Result<std::shared_ptr<void>> pin(std::span<std::byte> range, Reservation& reservation) const override {
    static auto& locked = *new PinnedRanges;  // Never destroyed: frames may be freed during exit.
    return locked.hold(range, reservation, lock, unlock);
  }
};

}  // namespace

std::shared_ptr<const detail::Pinner> locking_pinner() { return std::make_shared<LockingPinner>(); }

}  // namespace tidepool::cuda
