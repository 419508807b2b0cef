#include "service/queue/forbidden_paths.h"

#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <sys/stat.h>

namespace tidepool::jobs {

namespace fs = std::filesystem;

ForbiddenPaths::ForbiddenPaths(fs::path root, const ReservedPaths& reserved)
    : root_(std::move(root)), reserved_(&reserved) {
  for (const fs::path& path : reserved.own) {
    if (struct stat status{}; ::lstat(path.c_str(), &status) == 0) {
      own_inodes_.emplace_back(status.st_dev, status.st_ino);
    }
  }
}

bool ForbiddenPaths::contains(const fs::path& path) const {
  fs::path entry;
  for (auto name = path.begin(); name != path.end(); ++name) {
    if (name->empty() || *name == ".") {
      continue;
    }
    entry /= *name;
    if (forbids(entry, std::next(name) == path.end())) {
      return true;
    }
  }
  return false;
}

bool ForbiddenPaths::forbids(const fs::path& entry, bool is_last) const {
  const fs::path name = entry.filename();
  if (name == state_folder_mark || (reserved_->hidden_names && name.native().starts_with('.'))) {
    return true;
  }
  const fs::path absolute = root_ / entry;
  struct stat status{};
  const bool exists = ::lstat(absolute.c_str(), &status) == 0;
  // A link on the way to one of the service's files must stay, but it may lead to media as well.
  if (exists && S_ISLNK(status.st_mode) && !is_last) {
    return false;
  }
  const fs::path wildcard =
      absolute.parent_path() / ('*' + boost::algorithm::to_lower_copy(name.extension().string()));
  if (std::ranges::any_of(reserved_->own,
                          [&](const fs::path& own) { return own == absolute || own == wildcard; })) {
    return true;
  }
  return exists &&
         (std::ranges::count(own_inodes_, std::pair{status.st_dev, status.st_ino}) > 0 ||
          (S_ISDIR(status.st_mode) && ::lstat((absolute / state_folder_mark).c_str(), &status) == 0 &&
           S_ISREG(status.st_mode)));
}

}  // namespace tidepool::jobs
