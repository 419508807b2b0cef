#include "pool/backends/host/priority.h"

#include <array>

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tidepool::host {
namespace {

/// Sets or clears CAP_SYS_NICE for the calling thread, and returns whether that changed anything.
bool set_cap_sys_nice(bool allowed) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  constexpr auto capability = 1U << unsigned{CAP_SYS_NICE};
  if (::syscall(SYS_capget, &header, sets.data()) != 0 ||
      ((sets[0].effective & capability) != 0) == allowed) {
    return false;
  }
  sets[0].effective ^= capability;
  return ::syscall(SYS_capset, &header, sets.data()) == 0;
}

}  // namespace

OrdinaryPriority::OrdinaryPriority() : dropped_(set_cap_sys_nice(false)) {}

OrdinaryPriority::~OrdinaryPriority() {
  if (dropped_) {
    set_cap_sys_nice(true);
  }
}

}  // namespace tidepool::host
