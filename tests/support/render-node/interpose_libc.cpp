// The libc functions through which programs find and use a render node. Whatever does not concern the node is
// passed on untouched.

// Either macro would make the headers rename or inline the functions that are defined here.
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <optional>

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "tests/support/render-node/device.h"
#include "tests/support/render-node/export.h"
#include "tests/support/render-node/paths.h"

/// The definition of `function` that this library hides: libc's, or that of a sanitizer or another preload.
#define NEXT(function)                                                                       \
  ([] {                                                                                      \
    static constinit std::atomic<void*> cached = nullptr;                                    \
    return reinterpret_cast<decltype(&function)>(render_node::find_next(#function, cached)); \
  }())

namespace render_node {
namespace {

constexpr unsigned kDrmMajor = 226;
constexpr unsigned kNodeMinor = 128;

// A function-local static cannot be used, because of its guard: GCC 12's ThreadSanitizer calls mmap() while
// it starts, and crashes on any guard until it has started.
void* find_next(const char* name, std::atomic<void*>& cached) {
  if (cached == nullptr) {
    cached = dlsym(RTLD_NEXT, name);
  }
  return cached;
}

std::optional<FileId> node_behind(int fd) {
  const Device* device = fd >= 0 ? Device::existing() : nullptr;
  const std::optional<FileId> file = device != nullptr ? anonymous_file_id(fd) : std::nullopt;
  return file && device->is_node(*file) ? file : std::nullopt;
}

bool takes_mode(int flags) { return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE; }

// Returns nothing unless `path` is the fdinfo of a descriptor of the node.
std::optional<UniqueFd> open_node_fdinfo(const char* path, int flags) {
  const std::optional<FileId> node = node_behind(fdinfo_descriptor(path).value_or(-1));
  if (!node) {
    return std::nullopt;
  }
  return copy_with_suffix(path, Device::instance().fdinfo(*node), flags);
}

// libstdc++'s file streams are opened through this too.
FILE* open_stream(FILE* (*next)(const char*, const char*), const char* path, const char* mode) {
  std::optional<UniqueFd> fdinfo = open_node_fdinfo(path, O_CLOEXEC);
  if (!fdinfo) {
    return next(RedirectedPath(path).c_str(), mode);
  }
  FILE* stream = *fdinfo ? fdopen(fdinfo->get(), mode) : nullptr;
  if (stream != nullptr) {
    fdinfo->release();
  }
  return stream;
}

int open_path(int (*next)(const char*, int, ...), const char* path, int flags, mode_t mode) {
  if (std::optional<UniqueFd> fdinfo = open_node_fdinfo(path, flags)) {
    return fdinfo->release();
  }
  return is_node_path(path) ? Device::instance().open(flags)
                            : next(RedirectedPath(path).c_str(), flags, mode);
}

// libva refuses a descriptor unless libdrm can tell from its device number that it is a render node.
template <typename Status>
void describe_node(Status& status) {
  status.st_mode = S_IFCHR | DEFFILEMODE;
  status.st_rdev = makedev(kDrmMajor, kNodeMinor);
}

// A link in /proc/PID/fd leads to the memfd that represents a DRM client.
template <typename Status>
bool is_client(const Status& status) {
  const Device* device = S_ISREG(status.st_mode) && status.st_nlink == 0 ? Device::existing() : nullptr;
  return device != nullptr && device->is_node({.device = status.st_dev, .inode = status.st_ino});
}

template <typename Status>
int stat_path(int (*next)(const char*, Status*), const char* path, Status* status) {
  const int result = next(RedirectedPath(path).c_str(), status);
  if (result == 0 && (is_node_path(path) || is_client(*status))) {
    describe_node(*status);
  }
  return result;
}

template <typename Status>
int stat_descriptor(int (*next)(int, Status*), int fd, Status* status) {
  const int result = next(fd, status);
  if (result == 0 && is_client(*status)) {
    describe_node(*status);
  }
  return result;
}

void* map(void* (*next)(void*, size_t, int, int, int, off_t), void* address, size_t size, int protection,
          int flags, int fd, off_t offset) {
  const std::optional<FileId> node = node_behind(fd);
  if (!node) {
    return next(address, size, protection, flags, fd, offset);
  }
  const UniqueFd storage = Device::instance().storage_at(*node, offset);
  if (!storage) {
    errno = EINVAL;
    return MAP_FAILED;
  }
  return next(address, size, protection, flags, storage.get(), 0);
}

}  // namespace
}  // namespace render_node

using render_node::Device;
using render_node::RedirectedPath;

// libc's own names, for these functions and for their parameters, are reserved ones.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

RENDER_NODE_EXPORT int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = render_node::takes_mode(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return render_node::open_path(NEXT(open), path, flags, mode);
}

RENDER_NODE_EXPORT int open64(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = render_node::takes_mode(flags) ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return render_node::open_path(NEXT(open64), path, flags, mode);
}

RENDER_NODE_EXPORT FILE* fopen(const char* path, const char* mode) {
  return render_node::open_stream(NEXT(fopen), path, mode);
}

RENDER_NODE_EXPORT FILE* fopen64(const char* path, const char* mode) {
  return render_node::open_stream(NEXT(fopen64), path, mode);
}

RENDER_NODE_EXPORT DIR* opendir(const char* path) { return NEXT(opendir)(RedirectedPath(path).c_str()); }

RENDER_NODE_EXPORT int access(const char* path, int mode) noexcept {
  return NEXT(access)(RedirectedPath(path).c_str(), mode);
}

RENDER_NODE_EXPORT ssize_t readlink(const char* path, char* buffer, size_t size) noexcept {
  return NEXT(readlink)(RedirectedPath(path).c_str(), buffer, size);
}

RENDER_NODE_EXPORT int stat(const char* path, struct stat* status) noexcept {
  return render_node::stat_path(NEXT(stat), path, status);
}

RENDER_NODE_EXPORT int stat64(const char* path, struct stat64* status) noexcept {
  return render_node::stat_path(NEXT(stat64), path, status);
}

RENDER_NODE_EXPORT int fstat(int fd, struct stat* status) noexcept {
  return render_node::stat_descriptor(NEXT(fstat), fd, status);
}

RENDER_NODE_EXPORT int fstat64(int fd, struct stat64* status) noexcept {
  return render_node::stat_descriptor(NEXT(fstat64), fd, status);
}

RENDER_NODE_EXPORT void* mmap(void* address, size_t size, int protection, int flags, int fd,
                              off_t offset) noexcept {
  return render_node::map(NEXT(mmap), address, size, protection, flags, fd, offset);
}

RENDER_NODE_EXPORT void* mmap64(void* address, size_t size, int protection, int flags, int fd,
                                off64_t offset) noexcept {
  return render_node::map(NEXT(mmap64), address, size, protection, flags, fd, offset);
}

RENDER_NODE_EXPORT int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const auto node = render_node::is_drm_request(request) ? render_node::node_behind(fd) : std::nullopt;
  if (!node) {
    return NEXT(ioctl)(fd, request, argument);
  }
  if (const int error = Device::instance().ioctl(*node, request, argument); error != 0) {
    errno = error;
    return -1;
  }
  return 0;
}

RENDER_NODE_EXPORT int close(int fd) {
  Device* device = Device::existing();
  const auto file = device != nullptr ? render_node::anonymous_file_id(fd) : std::nullopt;
  const int result = NEXT(close)(fd);
  if (file && result == 0) {
    device->descriptor_closed(*file);
  }
  return result;
}

// What programs built with _FORTIFY_SOURCE call instead.

RENDER_NODE_EXPORT int __open_2(const char* path, int flags) {
  return render_node::open_path(NEXT(open), path, flags, 0);
}

RENDER_NODE_EXPORT int __open64_2(const char* path, int flags) {
  return render_node::open_path(NEXT(open64), path, flags, 0);
}

RENDER_NODE_EXPORT char* __realpath_chk(const char* path, char* buffer, size_t size) noexcept {
  return NEXT(__realpath_chk)(RedirectedPath(path).c_str(), buffer, size);
}

// What programs built for glibc before 2.33 call instead.

RENDER_NODE_EXPORT int __xstat(int /*version*/, const char* path, struct stat* status) {
  return stat(path, status);
}

RENDER_NODE_EXPORT int __xstat64(int /*version*/, const char* path, struct stat64* status) {
  return stat64(path, status);
}

RENDER_NODE_EXPORT int __fxstat(int /*version*/, int fd, struct stat* status) { return fstat(fd, status); }

RENDER_NODE_EXPORT int __fxstat64(int /*version*/, int fd, struct stat64* status) {
  return fstat64(fd, status);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
