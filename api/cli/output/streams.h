#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/ioctl.h>
#include <tidepool/pipeline/errors.h>

#include "service/wire/json.h"

/// The standard streams, and the terminal behind them. Results go to standard output, and all else to
/// standard error.
namespace tidepool::cli {

/// An error as a line for standard error, and as the document that `--json` prints.
[[nodiscard]] std::string error_line(const Error& error);
[[nodiscard]] wire::json::object error_json(const Error& error);
/// What `print_json` writes.
[[nodiscard]] std::string json_text(const wire::json::value& value);

/// Writes all of `text`, and returns false on an error. It is safe to call from a signal handler.
bool write_all(int fd, std::string_view text);

/// Prints one line on standard error, made printable. Write errors are ignored, because a closed pipe is no
/// reason to stop a job.
void say(std::string_view line);
void say_warnings(const std::vector<Warning>& warnings);

/// These write to standard output, whose errors `run_program` checks once, at the end.
void print_text(const std::string& text);
void print_json(const wire::json::value& value);

/// Prints a command's result as text or as JSON, and returns its error, if any. With `json`, the error is
/// printed too.
template <class T, class AsJson, class AsText>
[[nodiscard]] Result<> print_result(const Result<T>& result, bool json, AsJson as_json, AsText as_text) {
  if (json) {
    print_json(result ? wire::json::value(as_json(*result)) : wire::json::value(error_json(result.error())));
  } else if (result) {
    print_text(as_text(*result));
  }
  return result ? Result<>{} : fail(result.error());
}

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
