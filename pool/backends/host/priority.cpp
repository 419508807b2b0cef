#include "pool/backends/host/priority.h"

#include <array>

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tidepool::host {
namespace {

/// Returns whether that changed anything. Capabilities belong to a thread.
bool allow_raising(bool allowed) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  constexpr auto right = 1U << unsigned{CAP_SYS_NICE};
  if (::syscall(SYS_capget, &header, sets.data()) != 0 || ((sets[0].effective & right) != 0) == allowed) {
    return false;
  }
  sets[0].effective ^= right;
  return ::syscall(SYS_capset, &header, sets.data()) == 0;
}

}  // namespace

OrdinaryPriority::OrdinaryPriority() : dropped_(allow_raising(false)) {}

OrdinaryPriority::~OrdinaryPriority() {
  if (dropped_) {
    allow_raising(true);
  }
}

}  // namespace tidepool::host
