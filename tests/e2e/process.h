#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

#include "tests/support/service/scratch.h"

namespace tidepool::test {

using Words = std::vector<std::string>;

[[nodiscard]] Words operator+(Words first, const Words& second);

struct Exit {
  /// 128 and the signal's number for a process that was killed.
  int status = 0;
  std::string out;
  std::string err;
};

/// A program that the test started, with its output kept. It is killed if it still runs when this is
/// destroyed.
class Process {
 public:
  Process(Words command, const std::filesystem::path& working_folder);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] bool running();
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::string out() const { return contents_of(output_ / "out"); }
  [[nodiscard]] std::string err() const { return contents_of(output_ / "err"); }
  [[nodiscard]] std::vector<pid_t> children() const;
  /// The files that it has mapped, as /proc lists them.
  [[nodiscard]] std::string maps() const { return contents_of("/proc/" + std::to_string(pid_) + "/maps"); }
  /// Whether it has a file open, named or not, in `folder`.
  [[nodiscard]] bool writes_in(const std::filesystem::path& folder) const;

  /// Waits until the process has printed `text` on either stream. Returns false if it ends without that.
  [[nodiscard]] bool prints(const std::string& text);

  void signal(int number);
  Exit wait();

 private:
  ScratchFolder output_;
  pid_t pid_ = 0;
  int status_ = -1;
};

}  // namespace tidepool::test
