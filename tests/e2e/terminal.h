#pragma once

#include <array>
#include <cstdlib>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "pool/unique_fd.h"
#include "tests/e2e/process.h"

namespace tidepool::test {

/// A pseudo-terminal, on which a test types and reads as a user would.
class Terminal {
 public:
  explicit Terminal(unsigned short columns, unsigned short rows = 24)
      : master_(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) {
    if (!master_ || ::unlockpt(master_.get()) != 0) {
      throw std::runtime_error{"cannot open a pseudo-terminal"};
    }
    name_ = ::ptsname(master_.get());
    held_ = UniqueFd{::open(name_.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC)};
    resize(columns, rows);
  }

  /// A command prefix that makes this the command's controlling terminal and its three standard streams.
  [[nodiscard]] Words launcher() const {
    return {"env", "TERM=xterm", "setsid", "sh", "-c", R"(exec "$@" <>"$0" >&0 2>&0)", name_};
  }

  void resize(unsigned short columns, unsigned short rows) const {
    const winsize size{rows, columns};
    ::ioctl(master_.get(), TIOCSWINSZ, &size);
  }

  void type(const std::string& keys) const {
    if (::write(master_.get(), keys.data(), keys.size()) != std::ssize(keys)) {
      throw std::runtime_error{"cannot type"};
    }
  }

  /// All that was sent to it since `forget`.
  const std::string& output() {
    std::array<char, 4096> piece{};
    for (ssize_t size = 0; (size = ::read(master_.get(), piece.data(), piece.size())) > 0;) {
      output_.append(piece.data(), static_cast<std::size_t>(size));
    }
    return output_;
  }
  void forget() { output_.erase(0, output().size()); }

  /// Waits for `text`, unless `process` ends first.
  [[nodiscard]] bool shows(const std::string& text, Process& process) {
    const auto found = [&] { return output().find(text) != std::string::npos; };
    return eventually([&] { return found() || !process.running(); }) && found();
  }

  [[nodiscard]] bool echoes_lines() const {
    termios modes{};
    return ::tcgetattr(held_.get(), &modes) == 0 && (modes.c_lflag & (ECHO | ICANON)) == (ECHO | ICANON);
  }

 private:
  UniqueFd master_;
  std::string name_;
  /// Held open so that the terminal outlasts the program.
  UniqueFd held_;
  std::string output_;
};

}  // namespace tidepool::test
