#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include <sys/types.h>
#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

namespace tidepool::detail {

/// The path of the file that this user's processes share under `name`.
[[nodiscard]] std::filesystem::path shared_path(const std::string& name);

/// The `budget_unavailable` error for a shared file that cannot be used.
[[nodiscard]] tl::unexpected<Error> unusable(const std::filesystem::path& path, std::string_view why);

/// A file that only this user can open, with byte locks that last exactly as long as this object or its
/// process. A child made by `fork` inherits neither the file nor the locks.
class LockFile {
 public:
  enum class Lock { shared, exclusive };
  enum class IfMissing { create, fail };

  /// Fails with `budget_unavailable`.
  [[nodiscard]] static Result<std::unique_ptr<LockFile>> open(const std::filesystem::path& path,
                                                              IfMissing if_missing = IfMissing::create);
  explicit LockFile(UniqueFd file);
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

  [[nodiscard]] int fd() const { return file_.get(); }
  /// Whether this process is a forked child of the one that opened the file.
  [[nodiscard]] bool inherited() const;
  /// Whether the file has been unlinked.
  [[nodiscard]] bool removed() const;

  [[nodiscard]] bool try_lock(off_t byte, Lock kind) const;
  [[nodiscard]] bool locked_by_another(off_t byte) const;

 private:
  UniqueFd file_;
  pid_t owner_;
};

}  // namespace tidepool::detail
