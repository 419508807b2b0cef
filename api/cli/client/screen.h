#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

#include <termios.h>
#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

namespace tidepool::cli {

/// The whole of the terminal that standard output is. It is given back as it was found, at the end and while
/// Ctrl-Z has the process stopped. One thread uses it.
class Screen {
 public:
  enum class Event { none, redraw, quit };

  /// It blocks the signals that it watches for good, so call it before there is a second thread.
  [[nodiscard]] static Result<std::unique_ptr<Screen>> take();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() { leave(); }

  /// Replaces what is shown with printable lines. What does not fit is cut off.
  static void draw(std::string_view lines);
  /// `quit` is for the key q, and for a signal that would have ended the process.
  [[nodiscard]] Event wait(std::chrono::milliseconds patience);

 private:
  explicit Screen(UniqueFd signals) : signals_(std::move(signals)) { enter(); }

  void enter();
  void leave();

  UniqueFd signals_;
  /// Those of standard input, if it is a terminal.
  std::optional<termios> modes_;
};

}  // namespace tidepool::cli
