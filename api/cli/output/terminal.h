#pragma once

#include <cstdlib>
#include <optional>
#include <string_view>

#include <sys/ioctl.h>

namespace tidepool::cli {

/// The control sequence that erases the terminal's current line.
inline constexpr const char* erase_line = "\r\x1b[K";

inline constexpr std::size_t usual_width = 80;
/// An unlimited width, for output that a script may read and that must not be truncated.
inline constexpr std::size_t any_width = ~std::size_t{};

struct TerminalSize {
  std::size_t columns = usual_width;
  std::size_t rows = 24;
};

/// The current size. Empty unless `fd` is a terminal that supports control sequences.
[[nodiscard]] inline std::optional<TerminalSize> terminal_size(int fd) {
  const char* kind = std::getenv("TERM");
  winsize size{};
  if (::ioctl(fd, TIOCGWINSZ, &size) != 0 || (kind != nullptr && std::string_view{kind} == "dumb")) {
    return std::nullopt;
  }
  // A serial line has no size.
  return size.ws_col == 0 || size.ws_row == 0 ? TerminalSize{} : TerminalSize{size.ws_col, size.ws_row};
}

/// The terminal's width, or `elsewhere` if `fd` is not a terminal.
[[nodiscard]] inline std::size_t width_for(int fd, std::size_t elsewhere = usual_width) {
  const std::optional<TerminalSize> size = terminal_size(fd);
  return size ? size->columns : elsewhere;
}

}  // namespace tidepool::cli
