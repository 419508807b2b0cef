#include "service/pipeline/storage/file_stamp.h"

#include <chrono>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

namespace tidepool::pipeline {

std::string file_stamp(const Root& root, const std::filesystem::path& path) {
  using namespace std::chrono_literals;
  constexpr unsigned wanted = STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME | STATX_CTIME;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const SystemResult<UniqueFd> file = root.open(path, O_PATH);
  struct statx status{};
  // Without AT_STATX_FORCE_SYNC, NFS answers from a cache that can be a minute old.
  if (!file || ::statx(file->get(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, wanted, &status) != 0 ||
      (status.stx_mask & wanted) != wanted || !S_ISREG(status.stx_mode)) {
    return {};
  }
  // The kernel's clock for files ticks every 10 ms at worst, and some filesystems keep only even seconds.
  const statx_timestamp& changed = status.stx_ctime;
  const std::chrono::milliseconds tick = changed.tv_nsec == 0 ? 2020ms : 20ms;
  if (std::chrono::seconds{changed.tv_sec} >
      std::chrono::floor<std::chrono::seconds>(now - tick - std::chrono::nanoseconds{changed.tv_nsec})) {
    return {};
  }
  return fmt::format("{}:{} {} {} {}.{} {}.{}", status.stx_dev_major, status.stx_dev_minor, status.stx_ino,
                     status.stx_size, status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec, changed.tv_sec,
                     changed.tv_nsec);
}

}  // namespace tidepool::pipeline
