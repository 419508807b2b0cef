#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "pool/unique_fd.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/errors.h"

namespace tidepool::pipeline {

class Storage;
using RemoteStores = std::map<LocationKind, std::shared_ptr<Storage>>;

/// The outcome of system calls. A failure is an error number, or `leaves_root`.
template <class T>
using SystemResult = tl::expected<T, int>;
inline constexpr int leaves_root = -1;

/// Everything that a job may reach: local paths, and any remote stores. Given a folder, it opens nothing
/// outside that folder, however links change meanwhile, because it goes from descriptor to descriptor and
/// reads each link itself. Its calls on paths are thread-safe.
class Root {
 public:
  /// Allows every path, and leaves links to the kernel.
  Root() = default;
  /// Paths are relative to `folder`. A link may pass outside it, as an absolute one does, if it comes back.
  [[nodiscard]] static Result<Root> at(const std::filesystem::path& folder);

  /// A URL is refused unless there is a store for its kind.
  void set_remote_stores(RemoteStores stores) { remote_ = std::move(stores); }
  [[nodiscard]] const RemoteStores& remote_stores() const { return remote_; }
  /// These make the `Storage` call of the same name on every remote store.
  void wait_out_outages(const std::stop_token& stop) const;
  void fail_fast() const;

  /// Creates nothing. `flags` are those of open(2).
  [[nodiscard]] SystemResult<UniqueFd> open(const std::filesystem::path& path, int flags) const;

  struct NearestFolder {
    /// Opened with `O_PATH`.
    UniqueFd folder;
    /// False if the folder that was asked for is missing, and this is its nearest existing ancestor.
    bool is_target = false;
  };
  /// Called in each folder on the way, before the step to `next`. An error number ends the walk.
  using Visit = std::function<int(const UniqueFd& folder, const std::string& next)>;

  /// Opens `folder`, or else its nearest existing ancestor.
  [[nodiscard]] SystemResult<NearestFolder> reach(const std::filesystem::path& folder,
                                                  const Visit& visit = {}) const;

  /// The folder that relative paths start at, with no links in it.
  [[nodiscard]] std::filesystem::path start() const;

 private:
  std::shared_ptr<const UniqueFd> folder_;
  std::filesystem::path path_;
  RemoteStores remote_;
};

/// Where `path` leads now from `from`, which has no links in it. Unlike `weakly_canonical`, this follows a
/// link whose target does not exist. The result is for comparing, not for opening.
[[nodiscard]] std::filesystem::path follow_links(const std::filesystem::path& from,
                                                 const std::filesystem::path& path);

[[nodiscard]] Error outside_error(const std::filesystem::path& path, std::string field);
[[nodiscard]] Error no_remote_error(const Location& url, std::string field);

}  // namespace tidepool::pipeline
