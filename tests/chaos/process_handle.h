#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include <sys/types.h>

#include "pool/unique_fd.h"

namespace tidepool::test::chaos {

/// A process of the service under test. It is held by a pidfd, so a late signal cannot reach another process
/// that has reused its id. Thread-safe.
class ProcessHandle {
 public:
  /// Empty unless `pid` is a child of `parent`.
  [[nodiscard]] static std::optional<ProcessHandle> child_of(pid_t parent, pid_t pid);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool has_ended() const;
  /// Whether the process has `folder`, or anything in it, open.
  [[nodiscard]] bool works_in(const std::filesystem::path& folder) const;
  /// Sends the signal, and returns whether the process was still alive.
  bool signal(int number) const;

 private:
  ProcessHandle(pid_t pid, UniqueFd handle)
      : pid_(pid), handle_(std::make_shared<UniqueFd>(std::move(handle))) {}

  pid_t pid_;
  std::shared_ptr<const UniqueFd> handle_;
};

}  // namespace tidepool::test::chaos
