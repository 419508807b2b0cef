#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <sys/types.h>
#include <tidepool/pool/error.h>

namespace tidepool::jobs {

struct Command {
  std::filesystem::path program;
  /// With the program's name first.
  std::vector<std::string> arguments;
};

/// A process in a group of its own, so that a terminal's Ctrl-C reaches only its parent. The group does not
/// outlive this object.
class Child {
 public:
  /// The child has `input` as its standard input, the parent's standard error as both outputs, and no other
  /// descriptor.
  [[nodiscard]] static Result<Child> spawn(const Command& command, int input);

  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)) {}
  Child& operator=(Child&&) = delete;
  ~Child();

  /// Gives the process `patience` to exit, kills its group, and says how it ended: "exited with status 1".
  /// Call it once.
  std::string finish(std::chrono::milliseconds patience);

 private:
  explicit Child(pid_t pid) : pid_(pid) {}

  /// Returns the wait status.
  int kill_and_reap() noexcept;

  pid_t pid_;
};

}  // namespace tidepool::jobs
