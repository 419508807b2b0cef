#include "tests/chaos/process_handle.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>

#include "tests/support/service/scratch.h"

namespace tidepool::test::chaos {

namespace fs = std::filesystem;

std::optional<ProcessHandle> ProcessHandle::child_of(pid_t parent, pid_t pid) {
  // glibc 2.36 declares its wrappers of the pidfd calls without C linkage.
  UniqueFd handle{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))};
  const std::string status = contents_of(fmt::format("/proc/{}/status", pid));
  if (!handle || status.find(fmt::format("\nPPid:\t{}\n", parent)) == std::string::npos) {
    return std::nullopt;
  }
  return ProcessHandle{pid, std::move(handle)};
}

bool ProcessHandle::has_ended() const {
  pollfd ended{.fd = handle_->get(), .events = POLLIN};
  return ::poll(&ended, 1, 0) == 1;
}

bool ProcessHandle::works_in(const fs::path& folder) const {
  std::error_code gone;
  for (fs::directory_iterator fd{fmt::format("/proc/{}/fd", pid_), gone};
       !gone && fd != fs::directory_iterator{}; fd.increment(gone)) {
    if (std::error_code closed;
        (fs::read_symlink(fd->path(), closed) / "").native().starts_with((folder / "").native())) {
      return true;
    }
  }
  return false;
}

bool ProcessHandle::signal(int number) const {
  return !has_ended() && ::syscall(SYS_pidfd_send_signal, handle_->get(), number, nullptr, 0) == 0;
}

}  // namespace tidepool::test::chaos
