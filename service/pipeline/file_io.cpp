#include "service/pipeline/file_io.h"

#include <algorithm>
#include <atomic>
#include <cerrno>

#include <fcntl.h>
#include <sys/stat.h>

namespace tidepool::pipeline {
namespace {

std::atomic<std::uint64_t> movement = 0;

}  // namespace

std::uint64_t file_movement() { return movement; }
void note_file_movement() { ++movement; }

Bytes size_of(const UniqueFd& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  return Bytes{static_cast<std::uint64_t>(status.st_size)};
}

std::string read_at(const UniqueFd& file, Bytes offset, std::size_t size) {
  std::string data(size, '\0');
  const ssize_t got =
      TEMP_FAILURE_RETRY(::pread(file.get(), data.data(), size, static_cast<off_t>(offset.count())));
  data.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  note_file_movement();
  return data;
}

bool write_at(const UniqueFd& file, Bytes offset, std::string_view data) {
  for (auto position = static_cast<off_t>(offset.count()); !data.empty();) {
    const ssize_t put = TEMP_FAILURE_RETRY(::pwrite(file.get(), data.data(), data.size(), position));
    if (put < 0) {
      return false;
    }
    data.remove_prefix(static_cast<std::size_t>(put));
    position += put;
    note_file_movement();
  }
  return true;
}

bool write_through(const UniqueFd& file, const std::stop_token& stop) {
  constexpr auto step = static_cast<off_t>(mib(8).count());
  const auto size = static_cast<off_t>(size_of(file).count());
  for (off_t done = 0; done + step < size; done += step) {
    if (stop.stop_requested()) {
      errno = ECANCELED;
      return false;
    }
    // Writeback of the next part starts while this part is waited for.
    ::sync_file_range(file.get(), done + step, step, SYNC_FILE_RANGE_WRITE);
    if (::sync_file_range(file.get(), done, step,
                          SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) !=
        0) {
      // The kernel reports a failed write only once, so the `fsync` below would miss it.
      if (errno != ENOSYS && errno != EINVAL && errno != ESPIPE && errno != EOPNOTSUPP && errno != EPERM) {
        return false;
      }
      break;
    }
    note_file_movement();
  }
  note_file_movement();
  return ::fsync(file.get()) == 0;
}

}  // namespace tidepool::pipeline
