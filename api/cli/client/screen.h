#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

#include <termios.h>
#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

namespace tidepool::cli {

/// Takes over the terminal on standard output. The terminal is restored at the end, and while
/// Ctrl-Z has the process stopped. One thread uses it.
class Screen {
 public:
  enum class ScreenEvent { none, redraw, quit };

  /// It permanently blocks the signals that it watches, so call it before there is a second thread.
  [[nodiscard]] static Result<std::unique_ptr<Screen>> take();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { leave(); }

  /// Replaces what is shown with printable lines. What does not fit is cut off.
  static void draw(std::string_view lines);
  /// `quit` is for the key q, and for a signal that would have ended the process.
  [[nodiscard]] ScreenEvent wait(std::chrono::milliseconds timeout);

 private:
  explicit Screen(UniqueFd signals) : signals_(std::move(signals)) { enter(); }

  void enter();
  void leave();

  UniqueFd signals_;
  /// The original modes of standard input, if it is a terminal.
  std::optional<termios> modes_;
};

}  // namespace tidepool::cli
