#include "service/pipeline/storage/folder.h"

#include <cerrno>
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

void remove_folder(const UniqueFd& parent, const std::string& name,
                   const std::function<bool(std::string_view file)>& should_remove) {
  const int folder = ::openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> listing{folder < 0 ? nullptr : ::fdopendir(folder), ::closedir};
  const UniqueFd unless_adopted{listing ? -1 : folder};
  if (listing) {
    while (const dirent* entry = ::readdir(listing.get())) {
      if (should_remove(entry->d_name)) {
        ::unlinkat(folder, entry->d_name, 0);
      }
    }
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
