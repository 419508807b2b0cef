#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sys/types.h>
#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

namespace tidepool::jobs {

struct Command {
  std::filesystem::path program;
  /// With the program's name first.
  std::vector<std::string> arguments;
};

/// A process in a group of its own, so that a terminal's Ctrl-C reaches only its parent. The group does not
/// outlive this object. The kernel kills the process when the thread that started it ends, however that comes
/// about, so keep the object on that thread.
class Child {
 public:
  /// The child has `input` as its standard input, `output` as both outputs, and no other descriptor. Its
  /// environment lacks the service's secrets.
  [[nodiscard]] static Result<Child> spawn(const Command& command, int input, int output);

  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)), verdict_(std::move(other.verdict_)) {}
  Child& operator=(Child&&) = delete;
  ~Child();

  [[nodiscard]] bool has_exited() const;

  /// Kills the group, and says how the process ended: "exited with status 1". It fails if the program could
  /// not be started. A process that is stuck in the kernel is waited for only briefly, and reaped when a
  /// later child ends. Call it once.
  [[nodiscard]] Result<std::string> finish();

 private:
  Child(pid_t pid, UniqueFd verdict) : pid_(pid), verdict_(std::move(verdict)) {}

  /// The wait status, if there is one in time.
  std::optional<int> kill_and_reap();

  pid_t pid_;
  /// A pipe that has an error number if `exec` failed.
  UniqueFd verdict_;
};

/// For a system call that failed on the way to a worker.
[[nodiscard]] Error spawn_error(int cause);

}  // namespace tidepool::jobs
