#include "service/pipeline/storage/root.h"

#include <cerrno>
#include <climits>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "service/pipeline/storage/storage.h"

namespace tidepool::pipeline {
namespace {

namespace fs = std::filesystem;

/// The kernel's limit.
constexpr int max_links = 40;
constexpr int folder_flags = O_PATH | O_DIRECTORY | O_CLOEXEC;

using Inode = std::pair<dev_t, ino_t>;

Inode inode_of(const UniqueFd& folder) {
  struct stat status{};
  ::fstat(folder.get(), &status);
  return {status.st_dev, status.st_ino};
}

SystemResult<UniqueFd> open_at(int folder, const char* name, int flags) {
  UniqueFd file{::openat(folder, name, flags | O_CLOEXEC)};
  return file ? SystemResult<UniqueFd>{std::move(file)} : tl::unexpected{errno};
}

/// Empty for anything but a link.
fs::path read_link(const UniqueFd& folder, const fs::path& name) {
  std::string target(PATH_MAX, '\0');
  const ssize_t size = ::readlinkat(folder.get(), name.c_str(), target.data(), target.size());
  target.resize(size < 0 ? 0 : static_cast<std::size_t>(size));
  return target;
}

/// Walks through folders one step at a time, and tracks whether it is still beneath the root. Its calls
/// return an error number, or 0.
class PathWalk {
 public:
  /// Without a root, every place is inside.
  PathWalk(UniqueFd start, bool confined)
      : here_(std::move(start)), confined_(confined), root_(inode_of(here_)) {}

  [[nodiscard]] bool inside() const { return !confined_ || !ancestors_.empty(); }
  [[nodiscard]] const UniqueFd& here() const { return here_; }
  [[nodiscard]] UniqueFd release() { return std::move(here_); }
  /// Hides the real error outside the root, so that a job cannot find out which files exist there.
  [[nodiscard]] tl::unexpected<int> failure(int cause) const {
    return tl::unexpected{inside() ? cause : leaves_root};
  }

  int enter(const fs::path& folders) {
    int cause = 0;
    for (auto name = folders.begin(); name != folders.end() && cause == 0; ++name) {
      cause = name->empty() ? 0 : step(*name);
    }
    return cause;
  }

  SystemResult<UniqueFd> open(const fs::path& path, int flags) {
    if (const int cause = enter(path.parent_path())) {
      return failure(cause);
    }
    const fs::path name = path.has_filename() ? path.filename() : ".";
    if (const fs::path target = read_link(here_, name); !target.empty()) {
      return ++links_ > max_links ? failure(ELOOP) : open(target, flags);
    }
    // The last name may itself be a folder, and a step into it may enter or leave the root.
    const bool is_folder = step(name) == 0;
    return inside() ? open_at(here_.get(), is_folder ? "." : name.c_str(), flags | O_NOFOLLOW) : failure(0);
  }

 private:
  int step(const fs::path& name) {
    SystemResult<UniqueFd> next =
        open_at(here_.get(), name.c_str(), folder_flags | (confined_ ? O_NOFOLLOW : 0));
    if (!next) {
      const fs::path target = confined_ ? read_link(here_, name) : fs::path{};
      if (target.empty()) {
        return next.error();
      }
      return ++links_ > max_links ? ELOOP : enter(target);
    }
    here_ = std::move(*next);
    track_ancestors(name);
    return 0;
  }

  void track_ancestors(const fs::path& name) {
    const Inode reached = inode_of(here_);
    if (reached == root_) {
      ancestors_ = {root_};
    } else if (name == ".." && ancestors_.size() > 1 && ancestors_[ancestors_.size() - 2] == reached) {
      ancestors_.pop_back();
    } else if (name == ".." || name.is_absolute()) {
      ancestors_.clear();
    } else if (name != "." && !ancestors_.empty()) {
      ancestors_.push_back(reached);
    }
  }

  UniqueFd here_;
  bool confined_;
  Inode root_;
  /// The folders from the root down to here. Empty outside it.
  std::vector<Inode> ancestors_{root_};
  int links_ = 0;
};

fs::path follow(fs::path from, const fs::path& path, int& links) {
  for (const fs::path& part : path) {
    if (part == "..") {
      from = from.parent_path();
    } else if (!part.empty() && part != ".") {
      std::error_code not_a_link;
      const fs::path target = fs::read_symlink(from / part, not_a_link);
      // A path with too many links cannot be opened, so it does not matter where it would lead.
      from = not_a_link || ++links > max_links ? from / part : follow(from, target, links);
    }
  }
  return from;
}

}  // namespace

Result<Root> Root::at(const fs::path& folder) {
  SystemResult<UniqueFd> opened = open_at(AT_FDCWD, folder.c_str(), folder_flags);
  if (!opened) {
    return fail(errc::internal,
                "cannot open the media root: " + std::generic_category().message(opened.error()));
  }
  Root root;
  root.folder_ = std::make_shared<const UniqueFd>(std::move(*opened));
  std::error_code ignored;
  root.path_ = fs::canonical(folder, ignored);
  return root;
}

SystemResult<UniqueFd> Root::open(const fs::path& path, int flags) const {
  if (!folder_) {
    return open_at(AT_FDCWD, path.c_str(), flags);
  }
  return open_at(folder_->get(), ".", folder_flags).and_then([&](UniqueFd start) {
    return PathWalk{std::move(start), true}.open(path, flags);
  });
}

SystemResult<Root::NearestFolder> Root::reach(const fs::path& folder, const Visit& visit) const {
  SystemResult<UniqueFd> start = open_at(folder_ ? folder_->get() : AT_FDCWD,
                                         !folder_ && folder.is_absolute() ? "/" : ".", folder_flags);
  if (!start) {
    return tl::unexpected{start.error()};
  }
  PathWalk walk{std::move(*start), folder_ != nullptr};
  bool is_target = true;
  for (auto name = folder.begin(); name != folder.end() && is_target; ++name) {
    int cause = visit && walk.inside() ? visit(walk.here(), *name) : 0;
    if (struct stat status{}; cause == 0) {
      is_target =
          ::fstatat(walk.here().get(), name->c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0 ||
          errno != ENOENT;
      cause = is_target ? walk.enter(*name) : 0;
    }
    if (cause != 0) {
      return walk.failure(cause);
    }
  }
  return walk.inside() ? SystemResult<NearestFolder>{NearestFolder{walk.release(), is_target}}
                       : walk.failure(0);
}

void Root::wait_out_outages(const std::stop_token& stop) const {
  for (const auto& [kind, store] : remote_) {
    store->wait_out_outages(stop);
  }
}

void Root::fail_fast() const {
  for (const auto& [kind, store] : remote_) {
    store->fail_fast();
  }
}

fs::path Root::start() const {
  std::error_code ignored;
  return folder_ ? path_ : fs::current_path(ignored);
}

fs::path follow_links(const fs::path& from, const fs::path& path) {
  int links = 0;
  return follow(from, path, links);
}

Error outside_error(const fs::path& path, std::string field) {
  return fail(errc::path_outside_media_root,
              fmt::format("'{}' leads outside the media root through a symbolic link", path.native()),
              std::move(field))
      .value();
}

Error no_remote_error(const Location& url, std::string field) {
  return fail(errc::remote_not_allowed,
              fmt::format("'{}' is an address, and only files can be used here", url.shown()),
              std::move(field))
      .value();
}

}  // namespace tidepool::pipeline
