#include "tests/support/render-node/posix.h"

#include <array>
#include <cerrno>
#include <charconv>
#include <memory>
#include <string>
#include <string_view>

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace render_node {
namespace {

struct CloseDirectory {
  void operator()(DIR* directory) const { closedir(directory); }
};

}  // namespace

UniqueFd::~UniqueFd() {
  if (fd_ >= 0) {
    syscall(SYS_close, fd_);
  }
}

Mapping::Mapping(int fd, size_t size) {
  const long address = syscall(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, off_t{0});
  if (address != -1) {
    bytes_ = {reinterpret_cast<std::byte*>(address), size};
  }
}

Mapping::~Mapping() {
  if (!bytes_.empty()) {
    syscall(SYS_munmap, bytes_.data(), bytes_.size());
  }
}

UniqueFd open_file(const char* path, int flags, mode_t mode) {
  return UniqueFd(static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode)));
}

UniqueFd copy_with_suffix(const char* path, std::string_view suffix, int flags) {
  const UniqueFd original = open_file(path, O_RDONLY);
  if (!original) {
    return {};
  }
  std::string text;
  std::array<char, 256> block{};
  for (ssize_t count = 0; (count = read(original.get(), block.data(), block.size())) > 0;) {
    text.append(block.data(), count);
  }
  text.append(suffix);
  UniqueFd copy(memfd_create("render-node-copy", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0));
  return copy && pwrite(copy.get(), text.data(), text.size(), 0) == std::ssize(text) ? std::move(copy)
                                                                                     : UniqueFd();
}

std::optional<FileId> anonymous_file_id(int fd) {
  const int callers_errno = errno;
  struct stat status{};
  const bool exists = fd >= 0 && syscall(SYS_fstat, fd, &status) == 0;
  errno = callers_errno;
  if (!exists || !S_ISREG(status.st_mode) || status.st_nlink != 0) {
    return std::nullopt;
  }
  return FileId{.device = status.st_dev, .inode = status.st_ino};
}

bool is_still_open(FileId id, int ignored_fd) {
  const std::unique_ptr<DIR, CloseDirectory> descriptors(
      fdopendir(open_file("/proc/self/fd", O_RDONLY | O_DIRECTORY).release()));
  if (!descriptors) {
    return true;  // Keeping memory too long is safer than taking it from under the driver.
  }
  while (const dirent* entry = readdir(descriptors.get())) {
    const std::string_view name = entry->d_name;
    int fd = -1;  // Stays so for "." and "..".
    std::from_chars(name.data(), name.data() + name.size(), fd);
    if (fd != ignored_fd && anonymous_file_id(fd) == id) {
      return true;
    }
  }
  return false;
}

}  // namespace render_node
