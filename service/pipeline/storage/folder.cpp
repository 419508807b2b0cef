#include "service/pipeline/storage/folder.h"

#include <cerrno>
#include <cstdio>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

namespace tidepool::pipeline {

std::optional<FileIdentity> identify(const UniqueFd& folder, const std::string& name) {
  struct stat status{};
  if (::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) != 0) {
    return std::nullopt;
  }
  // The arithmetic is unsigned, because another program's file may have a time that overflows.
  const std::uint64_t modified = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000U +
                                 static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
  return FileIdentity{status.st_ino, static_cast<std::uint64_t>(status.st_size),
                      static_cast<std::int64_t>(modified)};
}

void sync_folder(const UniqueFd& folder) {
  if (const UniqueFd readable{::openat(folder.get(), ".", O_RDONLY | O_CLOEXEC)}) {
    ::fsync(readable.get());
  }
}

bool list_folder(const UniqueFd& folder, const std::function<void(const char* name)>& visit) {
  const int readable = ::openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing{readable < 0 ? nullptr : ::fdopendir(readable),
                                                    ::closedir};
  const UniqueFd unless_adopted{listing ? -1 : readable};
  while (listing) {
    errno = 0;
    const dirent* entry = ::readdir(listing.get());
    if (entry == nullptr) {
      return errno == 0;
    }
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      visit(entry->d_name);
    }
  }
  return false;
}

UniqueFd open_subfolder(const UniqueFd& parent, const std::string& name) {
  return UniqueFd{::openat(parent.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
}

bool rename_without_replacing(const UniqueFd& from, const std::string& old_name, const UniqueFd& to,
                              const std::string& new_name) {
  if (::renameat2(from.get(), old_name.c_str(), to.get(), new_name.c_str(), RENAME_NOREPLACE) == 0) {
    return true;
  }
  // Network filesystems lack that flag; a link also fails when its name is taken.
  return (errno == EINVAL || errno == ENOSYS) &&
         ::linkat(from.get(), old_name.c_str(), to.get(), new_name.c_str(), 0) == 0;
}

void remove_folder(const UniqueFd& parent, const std::string& name,
                   const std::function<bool(std::string_view file)>& should_remove) {
  const UniqueFd folder = open_subfolder(parent, name);
  const auto remove = [&](const char* file) {
    if (should_remove(file)) {
      ::unlinkat(folder.get(), file, 0);
    }
  };
  if (list_folder(folder, remove)) {
    ::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
  }
}

void remove_entry(const UniqueFd& folder, const std::string& name) {
  if (::unlinkat(folder.get(), name.c_str(), 0) != 0 && errno != ENOENT) {
    remove_folder(folder, name, [](std::string_view /*file*/) { return true; });
  }
}

TemporaryName::TemporaryName(UniqueFd folder, std::string name)
    : folder_(std::move(folder)), name_(std::move(name)) {
  remove_entry(folder_, name_);
}

TemporaryName::~TemporaryName() {
  if (folder_) {
    remove_entry(folder_, name_);
  }
}

}  // namespace tidepool::pipeline
