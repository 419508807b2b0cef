#include "api/http/files/media_tree.h"

#include <algorithm>
#include <climits>

#include <fcntl.h>
#include <fmt/format.h>

#include "api/http/problem.h"
#include "service/pipeline/storage/folder.h"
#include "service/queue/errors.h"

namespace tidepool::http {

namespace fs = std::filesystem;
using pipeline::SystemResult;

namespace {

/// A walk to a missing folder costs the square of its depth.
constexpr std::ptrdiff_t most_names_in_path = 64;

bool is_file_or_folder(const FileStatus& status) {
  return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
}

tl::unexpected<Error> out_of_reach(const fs::path& path) {
  return fail(
      errc::path_forbidden,
      fmt::format("'{}' is out of reach: it is hidden, is the service's own, or is not a regular file",
                  path.native()));
}

}  // namespace

Result<fs::path> parse_media_path(std::string_view text) {
  if (text.size() >= PATH_MAX || text.find('\0') != std::string_view::npos) {
    return fail(errc::invalid_path, fmt::format("a path has at most {} bytes, and no null", PATH_MAX - 1));
  }
  if (text.starts_with('/')) {
    return fail(errc::path_outside_media_root, "the path is absolute; give it relative to the media root");
  }
  fs::path path;
  for (const fs::path& name : fs::path{text}) {
    if (name == "..") {
      return fail(errc::path_outside_media_root,
                  fmt::format("'{}' contains '..'; paths must stay inside the media root", text));
    }
    if (name.native().size() > NAME_MAX) {
      return fail(errc::invalid_path, fmt::format("a name in a path has at most {} bytes", NAME_MAX));
    }
    if (!name.empty() && name != ".") {
      path /= name;
    }
  }
  if (std::distance(path.begin(), path.end()) > most_names_in_path) {
    return fail(errc::invalid_path, fmt::format("a path has at most {} names", most_names_in_path));
  }
  return path;
}

tl::unexpected<Error> file_error(int cause, const fs::path& path) {
  const auto because = [&](const ErrorKind& kind) {
    return fail(kind, fmt::format("'{}': {}", path.native(), std::generic_category().message(cause)));
  };
  switch (cause) {
    case pipeline::leaves_root:
      return fail(pipeline::outside_error(path, {}));
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
      return fail(errc::file_not_found, fmt::format("there is no file '{}'", path.native()));
    case EEXIST:
      return fail(
          errc::file_exists,
          fmt::format("'{}' already exists; add ?overwrite=true, or choose another name", path.native()));
    case EISDIR:
      return fail(errc::file_exists, fmt::format("'{}' is a folder; choose another name", path.native()));
    case ENOTEMPTY:
      return fail(errc::folder_not_empty,
                  fmt::format("'{}' is not empty; delete what is in it first", path.native()));
    case ENAMETOOLONG:
    case EINVAL:
    case EILSEQ:
      return because(errc::invalid_path);
    case EACCES:
    case EPERM:
    case EROFS:
    case EBUSY:
      return because(errc::path_forbidden);
    case ENOSPC:
    case EDQUOT:
      return because(errc::disk_full);
    case EFBIG:
      return because(errc::upload_too_large);
    default:
      return because(errc::file_failed);
  }
}

std::string descriptor_path(const UniqueFd& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

SystemResult<UniqueFd> TreeEntry::open() const {
  // Without O_NONBLOCK, the call would wait for another process's lease on the file.
  UniqueFd file{::open(descriptor_path(handle).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  return file ? SystemResult<UniqueFd>{std::move(file)} : tl::unexpected{errno};
}

MediaTree::MediaTree(pipeline::Root root, jobs::ForbiddenPaths forbidden)
    : root_(std::move(root)), root_path_(root_.start()), forbidden_(std::move(forbidden)) {}

Result<MediaTree> MediaTree::open(const jobs::MediaRoot& root) {
  return root.check()
      .and_then([&] { return pipeline::Root::at(root.path()); })
      .map([&](pipeline::Root opened) { return MediaTree{std::move(opened), root.forbidden()}; });
}

SystemResult<fs::path> MediaTree::within_root(const fs::path& absolute) const {
  const fs::path relative = absolute.lexically_relative(root_path_);
  if (relative.empty() || *relative.begin() == "..") {
    return tl::unexpected{pipeline::leaves_root};
  }
  return relative == "." ? fs::path{} : relative;
}

SystemResult<fs::path> MediaTree::real_path_of(const UniqueFd& handle) const {
  constexpr std::string_view unlinked = " (deleted)";
  std::error_code error;
  std::string absolute = fs::read_symlink(descriptor_path(handle), error);
  if (error) {
    return tl::unexpected{error.value()};
  }
  // The kernel adds these words once the file has lost its name, as when it has just been replaced.
  if (absolute.ends_with(unlinked) && pipeline::identify(handle) != pipeline::identify(handle, absolute)) {
    absolute.resize(absolute.size() - unlinked.size());
  }
  return within_root(absolute);
}

Result<TreeEntry> MediaTree::find(const fs::path& path) const {
  // O_PATH opens no device, and waits for no writer of a named pipe.
  SystemResult<UniqueFd> handle =
      forbidden_.contains(path) ? tl::unexpected{ENOENT} : root_.open(path, O_PATH);
  const SystemResult<fs::path> real =
      handle.and_then([&](const UniqueFd& open) { return real_path_of(open); });
  if (!real) {
    return file_error(real.error(), path);
  }
  TreeEntry entry{.handle = std::move(*handle), .real_path = *real};
  if (::fstat(entry.handle.get(), &entry.status) != 0) {
    return file_error(errno, path);
  }
  if (!is_file_or_folder(entry.status) || (*real != path && forbidden_.contains(*real))) {
    return file_error(ENOENT, path);
  }
  return entry;
}

Result<TreePlace> MediaTree::reach(const fs::path& path) const {
  TreePlace place;
  fs::path above = path.parent_path();
  SystemResult<UniqueFd> folder = root_.open(above, O_PATH | O_DIRECTORY);
  while (!folder && folder.error() == ENOENT && !above.empty()) {
    place.missing.insert(place.missing.begin(), above.filename());
    above = above.parent_path();
    folder = root_.open(above, O_PATH | O_DIRECTORY);
  }
  const SystemResult<fs::path> real =
      folder.and_then([&](const UniqueFd& open) { return real_path_of(open); });
  if (!real) {
    return real.error() == ENOTDIR || real.error() == ELOOP
               ? fail(errc::file_exists, fmt::format("'{}' is not a folder", above.native()))
               : file_error(real.error(), path);
  }
  place.folder = std::move(*folder);
  place.real_path = *real;
  for (const std::string& name : place.missing) {
    place.real_path /= name;
  }
  place.real_path /= path.filename();
  return place;
}

Result<TreePlace> MediaTree::locate(const fs::path& path) const {
  Result<TreePlace> place = forbidden_.contains(path) ? out_of_reach(path) : reach(path);
  if (!place) {
    return place;
  }
  if (forbidden_.contains(place->real_path)) {
    return out_of_reach(path);
  }
  const std::string first = place->missing.empty() ? place->name() : place->missing.front();
  FileStatus status{};
  if (::fstatat(place->folder.get(), first.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return errno == ENOENT ? std::move(place) : file_error(errno, path);
  }
  if (!place->missing.empty()) {
    // Either another upload has just made the folder, or it is a link that leads nowhere.
    return S_ISDIR(status.st_mode) ? std::move(place)
                                   : fail(errc::file_exists, fmt::format("'{}' is not a folder", first));
  }
  place->present = status;
  if (!S_ISLNK(status.st_mode)) {
    return is_file_or_folder(status) ? std::move(place) : out_of_reach(path);
  }
  const SystemResult<fs::path> target = within_root(pipeline::follow_links(root_path_, place->real_path));
  if (!target) {
    return file_error(target.error(), path);
  }
  place->link_target = *target;
  return forbidden_.contains(*target) ? out_of_reach(path) : std::move(place);
}

std::optional<FileStatus> MediaTree::status_in(const TreeEntry& folder, const std::string& name) const {
  FileStatus status{};
  if (forbidden_.contains_entry(folder.real_path / name) ||
      ::fstatat(folder.handle.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return std::nullopt;
  }
  if (S_ISLNK(status.st_mode)) {
    const Result<TreeEntry> target = find(folder.real_path / name);
    return target ? std::optional{target->status} : std::nullopt;
  }
  return is_file_or_folder(status) ? std::optional{status} : std::nullopt;
}

}  // namespace tidepool::http
