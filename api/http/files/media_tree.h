#pragma once

#include <optional>
#include <string>
#include <vector>

#include <sys/stat.h>

#include "service/pipeline/storage/root.h"
#include "service/queue/media_root.h"

namespace tidepool::http {

using FileStatus = struct stat;

/// Reads a client's decoded path, and drops its `.` and empty names. The root's path is empty. Fails with
/// `invalid_path` or `path_outside_media_root`.
[[nodiscard]] Result<std::filesystem::path> parse_media_path(std::string_view text);

/// The error for a system call that has failed on `path`. `cause` may also be `leaves_root`.
[[nodiscard]] tl::unexpected<Error> file_error(int cause, const std::filesystem::path& path);

/// The name under which the kernel shows an open descriptor of this process.
[[nodiscard]] std::string descriptor_path(const UniqueFd& file);

/// A regular file or a folder that a client may see.
struct TreeEntry {
  /// Opened with `O_PATH`.
  UniqueFd handle;
  FileStatus status{};
  /// Relative to the root, with no links in it.
  std::filesystem::path real_path;

  [[nodiscard]] bool is_folder() const { return S_ISDIR(status.st_mode); }
  /// Opens this very file for reading, whatever has its name by now.
  [[nodiscard]] pipeline::SystemResult<UniqueFd> open() const;
};

/// A name that a client may create, replace or remove.
struct TreePlace {
  /// The name's folder, or else its nearest existing ancestor. Opened with `O_PATH`.
  UniqueFd folder;
  /// The folders that are missing between that one and the name.
  std::vector<std::string> missing;
  /// Relative to the root, with no links among its folders.
  std::filesystem::path real_path;
  /// What has the name now. A link is not followed.
  std::optional<FileStatus> present;
  /// Where the name leads, if it is a link.
  std::optional<std::filesystem::path> link_target;

  [[nodiscard]] std::string name() const { return real_path.filename(); }
};

/// The media root as clients see it: without its forbidden paths, and without anything that is not a
/// regular file or a folder. It judges a file by where its open descriptor is, so no link can lead past it.
/// It is made for one request, because the root may be mounted anew. All calls block on the disk.
class MediaTree {
 public:
  /// `root` must outlive it. Fails with `media_root_unavailable`.
  [[nodiscard]] static Result<MediaTree> open(const jobs::MediaRoot& root);

  /// Follows links. What is out of reach gives `file_not_found`.
  [[nodiscard]] Result<TreeEntry> find(const std::filesystem::path& path) const;
  /// `path` is not the root. What is out of reach gives `path_forbidden`.
  [[nodiscard]] Result<TreePlace> locate(const std::filesystem::path& path) const;
  /// What a name in a folder leads to, unless that is out of reach.
  [[nodiscard]] std::optional<FileStatus> status_in(const TreeEntry& folder, const std::string& name) const;

 private:
  MediaTree(pipeline::Root root, jobs::ForbiddenPaths forbidden);

  [[nodiscard]] pipeline::SystemResult<std::filesystem::path> real_path_of(const UniqueFd& handle) const;
  [[nodiscard]] pipeline::SystemResult<std::filesystem::path> within_root(
      const std::filesystem::path& absolute) const;
  [[nodiscard]] Result<TreePlace> reach(const std::filesystem::path& path) const;

  pipeline::Root root_;
  std::filesystem::path root_path_;
  jobs::ForbiddenPaths forbidden_;
};

}  // namespace tidepool::http
