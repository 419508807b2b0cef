#include "service/queue/lock.h"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "service/queue/errors.h"

namespace tidepool::store {

Result<UniqueFd> lock_file(const std::filesystem::path& file, const std::filesystem::path& guarded) {
  UniqueFd fd{::open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (fd && ::flock(fd.get(), LOCK_EX | LOCK_NB) == 0) {
    return fd;
  }
  const std::string cause =
      errno == EWOULDBLOCK ? "another service is using it" : std::generic_category().message(errno);
  return fail(errc::store_failed, fmt::format("cannot lock '{}': {}", guarded.native(), cause));
}

}  // namespace tidepool::store
