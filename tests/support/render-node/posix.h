// Descriptors and mappings for the emulator's own use. They go straight to the kernel: through libc they
// would re-enter this library's wrappers, often with the device's lock held.
#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <sys/types.h>

namespace render_node {

/// Owns a file descriptor. A negative number means that there is none.
class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~UniqueFd();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

/// A shared, writable view of the start of a file.
class Mapping {
 public:
  Mapping(int fd, size_t size);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  /// Empty if the file could not be mapped.
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

/// Names a file whichever descriptor it is reached through, so that dup() needs no wrapper.
struct FileId {
  dev_t device = 0;
  ino_t inode = 0;

  auto operator<=>(const FileId&) const = default;
};

/// Like open(2), always close-on-exec.
UniqueFd open_file(const char* path, int flags, mode_t mode = 0);

/// A nameless copy of the file at `path` with `suffix` after it, ready to be read from the start. There is
/// none, and errno is set, if it cannot be made. Of the open(2) `flags`, only O_CLOEXEC matters.
UniqueFd copy_with_suffix(const char* path, std::string_view suffix, int flags);

/// The identity of `fd` if it is a regular file with no name, as every memfd is. Takes no lock and keeps
/// errno, so it is a cheap first test of descriptors that have nothing to do with the node.
std::optional<FileId> anonymous_file_id(int fd);

/// Whether a descriptor of this process other than `ignored_fd` refers to the anonymous file `id`.
bool is_still_open(FileId id, int ignored_fd = -1);

}  // namespace render_node
