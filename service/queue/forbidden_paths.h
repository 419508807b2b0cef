#pragma once

#include <filesystem>
#include <utility>
#include <vector>

#include <sys/types.h>
#include <tidepool/pool/error.h>

namespace tidepool::errc {
/// The path is hidden or is the service's own, or the filesystem does not allow the access.
inline constexpr ErrorKind path_forbidden{"path_forbidden"};
}  // namespace tidepool::errc

namespace tidepool::jobs {

/// A folder that holds a regular file of this name is some service's state folder. The mark lets every node
/// that shares a media root keep out of the others' folders.
inline constexpr const char* state_folder_mark = ".tidepool-state";

/// What a service keeps from its clients, besides marked folders and the mark's name.
struct ReservedPaths {
  /// The service's own files and folders, and the links that lead to them. They are absolute, with no links
  /// among their folders, and need not exist. A last name such as `*.json` stands for each name with that
  /// extension, in either case.
  std::vector<std::filesystem::path> own;
  /// Whether names that start with a dot are reserved too.
  bool hidden_names = true;
};

/// The one rule for which paths in the media root neither a job nor a file route may use. Only the names
/// beneath the root count, so the root itself may be hidden, or be or lie in the state folder. It is made for
/// one request, because files get new inodes. All calls block on the disk.
class ForbiddenPaths {
 public:
  /// `root` has no links in it. `reserved` must outlive this.
  ForbiddenPaths(std::filesystem::path root, const ReservedPaths& reserved);

  /// Whether a path, which is relative to the root and has no `..`, is forbidden or lies in a folder that is.
  /// Links are not judged by where they lead, so ask about the resolved path too.
  [[nodiscard]] bool contains(const std::filesystem::path& path) const;
  /// The same for a path whose folder is known to be allowed.
  [[nodiscard]] bool contains_entry(const std::filesystem::path& path) const { return forbids(path, true); }

 private:
  [[nodiscard]] bool forbids(const std::filesystem::path& entry, bool is_last) const;

  std::filesystem::path root_;
  const ReservedPaths* reserved_;
  /// These also recognise a hard link to one of the service's files, and a second mount of its folder.
  std::vector<std::pair<dev_t, ino_t>> own_inodes_;
};

}  // namespace tidepool::jobs
