#include "api/cli/client/screen.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "api/cli/output/streams.h"
#include "api/cli/output/text.h"

namespace tidepool::cli {
namespace {

/// The alternate screen, with no cursor and no wrapping.
constexpr const char* entering = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr const char* leaving = "\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr const char* to_top = "\x1b[H";
constexpr const char* erase_rest = "\x1b[J";

void send(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

Result<std::unique_ptr<Screen>> Screen::take() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH}) {
    sigaddset(&signals, signal);
  }
  UniqueFd watched{::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
  if (!watched) {
    return fail(errc::internal, "cannot watch for signals: " + std::generic_category().message(errno));
  }
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return std::unique_ptr<Screen>{new Screen{std::move(watched)}};
}

void Screen::enter() {
  if (termios modes{}; ::tcgetattr(STDIN_FILENO, &modes) == 0) {
    modes_ = modes;
    modes.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    ::tcsetattr(STDIN_FILENO, TCSANOW, &modes);
  }
  send(entering);
}

void Screen::leave() {
  send(leaving);
  if (modes_) {
    ::tcsetattr(STDIN_FILENO, TCSANOW, &*modes_);
  }
}

void Screen::draw(std::string_view lines) {
  const TerminalSize size = terminal_size(STDOUT_FILENO).value_or(TerminalSize{});
  std::string frame = to_top;
  // Each row is written over, since clearing the screen first would flicker.
  for (std::size_t row = 0; row < size.rows; ++row) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    frame.append(row == 0 ? "" : "\n").append(erase_line).append(shortened(line, size.columns));
    if (lines.empty()) {
      frame += erase_rest;
      break;
    }
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
  send(frame);
}

Screen::ScreenEvent Screen::wait(std::chrono::milliseconds timeout) {
  std::array sources{pollfd{signals_.get(), POLLIN, 0}, pollfd{modes_ ? STDIN_FILENO : -1, POLLIN, 0}};
  ::poll(sources.data(), sources.size(), static_cast<int>(timeout.count()));
  if (signalfd_siginfo signal{}; ::read(signals_.get(), &signal, sizeof signal) > 0) {
    if (signal.ssi_signo == SIGTSTP) {
      leave();
      ::raise(SIGSTOP);
      enter();
    }
    return signal.ssi_signo == SIGTSTP || signal.ssi_signo == SIGWINCH ? ScreenEvent::redraw
                                                                       : ScreenEvent::quit;
  }
  char key = 0;
  const bool quits =
      sources[1].revents != 0 && (::read(STDIN_FILENO, &key, 1) <= 0 || key == 'q' || key == 'Q');
  return quits ? ScreenEvent::quit : ScreenEvent::none;
}

}  // namespace tidepool::cli
