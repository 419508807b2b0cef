#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "pool/unique_fd.h"
#include "service/pipeline/storage/errors.h"

namespace tidepool::pipeline {

class Remote;

/// The outcome of system calls. A failure is an error number, or `leaves_root`.
template <class T>
using Attempt = tl::expected<T, int>;
inline constexpr int leaves_root = -1;

/// Opens a job's paths. Given a folder, it opens nothing outside it, however links change meanwhile: it goes
/// from descriptor to descriptor, and reads each link itself. Thread-safe.
class Root {
 public:
  /// Allows every path, and leaves links to the kernel.
  Root() = default;
  /// Paths are relative to `folder`. A link may pass outside it, as an absolute one does, if it comes back.
  [[nodiscard]] static Result<Root> at(const std::filesystem::path& folder);

  /// Without one, a job's addresses are refused.
  void set_remote(std::shared_ptr<Remote> remote) { remote_ = std::move(remote); }
  [[nodiscard]] Remote* remote() const { return remote_.get(); }

  /// Creates nothing. `flags` are those of open(2).
  [[nodiscard]] Attempt<UniqueFd> open(const std::filesystem::path& path, int flags) const;

  struct Reach {
    /// Opened with `O_PATH`.
    UniqueFd folder;
    /// False when `folder` is only the nearest above that exists.
    bool whole = false;
  };
  /// Called in each folder on the way, before the step to `next`. An error number ends the walk.
  using Visit = std::function<int(const UniqueFd& folder, const std::string& next)>;

  /// Goes as far towards `folder` as there are folders.
  [[nodiscard]] Attempt<Reach> reach(const std::filesystem::path& folder, const Visit& visit = {}) const;

  /// The folder that relative paths start at, with no links in it.
  [[nodiscard]] std::filesystem::path start() const;

 private:
  std::shared_ptr<const UniqueFd> folder_;
  std::filesystem::path path_;
  std::shared_ptr<Remote> remote_;
};

/// Where `path` leads now from `from`, which has no links in it. Unlike `weakly_canonical`, this follows a
/// link whose target does not exist. The result is for comparing, not for opening.
[[nodiscard]] std::filesystem::path follow_links(const std::filesystem::path& from,
                                                 const std::filesystem::path& path);

[[nodiscard]] Error outside_error(const std::filesystem::path& path, std::string field);
[[nodiscard]] Error no_remote_error(const std::filesystem::path& address, std::string field);

}  // namespace tidepool::pipeline
