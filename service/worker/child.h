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

struct ChildCommand {
  std::filesystem::path program;
  /// The first argument is the program's name.
  std::vector<std::string> arguments;
};

/// A child process in its own process group, so that Ctrl-C in a terminal reaches only its parent. The
/// destructor kills the group. The kernel also kills the process when the thread that started it ends, so
/// keep the object on that thread.
class ChildProcess {
 public:
  /// The child has `input` as its standard input, `output` as both outputs, and no other descriptor. Its
  /// environment lacks the service's secrets.
  [[nodiscard]] static Result<ChildProcess> spawn(const ChildCommand& command, int input, int output);

  ChildProcess(ChildProcess&& other) noexcept
      : pid_(std::exchange(other.pid_, 0)), exec_error_(std::move(other.exec_error_)) {}
  ChildProcess& operator=(ChildProcess&&) = delete;
  ~ChildProcess();

  [[nodiscard]] bool has_exited() const;

  /// Kills the group, and says how the process ended: "exited with status 1". It fails if the program could
  /// not be started. A process that is stuck in the kernel is waited for only briefly, and reaped when a
  /// later child ends. Call it once.
  [[nodiscard]] Result<std::string> finish();

 private:
  ChildProcess(pid_t pid, UniqueFd exec_error) : pid_(pid), exec_error_(std::move(exec_error)) {}

  /// Returns the wait status, if the process ends in time.
  std::optional<int> kill_and_reap();

  pid_t pid_;
  /// A pipe from which the error number can be read if `exec` failed.
  UniqueFd exec_error_;
};

/// The error for a system call that failed while a worker was being started.
[[nodiscard]] Error spawn_error(int cause);

}  // namespace tidepool::jobs
