#include "service/pipeline/file_io.h"

#include <algorithm>

#include <fcntl.h>
#include <sys/stat.h>

namespace tidepool::pipeline {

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
  }
  return true;
}

bool sync_path(const std::filesystem::path& path) {
  const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  return file && ::fsync(file.get()) == 0;
}

}  // namespace tidepool::pipeline
