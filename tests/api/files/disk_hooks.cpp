// The linker's --wrap sends the product's calls here.
#include "tests/api/files/disk_hooks.h"

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <mutex>

#include <fcntl.h>

namespace tidepool::test {
namespace {

std::mutex hook_mutex;
DiskHook present_hook;

bool is_failed(DiskCall call) {
  std::unique_lock lock{hook_mutex};
  const DiskHook hook = present_hook;
  lock.unlock();
  const int cause = hook ? hook(call) : 0;
  errno = cause;
  return cause != 0;
}

}  // namespace

void set_disk_hook(DiskHook hook) {
  const std::scoped_lock lock{hook_mutex};
  present_hook = std::move(hook);
}

extern "C" {
int __real_openat64(int folder, const char* name, int flags, ...);
int __real_fsync(int file);
int __real_linkat(int from, const char* old_name, int to, const char* new_name, int flags);
int __real_renameat2(int from, const char* old_name, int to, const char* new_name, unsigned flags);

int __wrap_openat64(int folder, const char* name, int flags, ...) {
  const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  std::va_list more;
  va_start(more, flags);
  const mode_t mode = is_unnamed || (flags & O_CREAT) != 0 ? va_arg(more, mode_t) : 0;
  va_end(more);
  return is_unnamed && is_failed(DiskCall::create_unnamed) ? -1 : __real_openat64(folder, name, flags, mode);
}

int __wrap_fsync(int file) { return is_failed(DiskCall::flush) ? -1 : __real_fsync(file); }

int __wrap_linkat(int from, const char* old_name, int to, const char* new_name, int flags) {
  return is_failed(DiskCall::link) ? -1 : __real_linkat(from, old_name, to, new_name, flags);
}

int __wrap_renameat2(int from, const char* old_name, int to, const char* new_name, unsigned flags) {
  return flags == RENAME_NOREPLACE && is_failed(DiskCall::rename_without_replacing)
             ? -1
             : __real_renameat2(from, old_name, to, new_name, flags);
}
}

}  // namespace tidepool::test
