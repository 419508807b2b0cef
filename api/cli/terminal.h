#pragma once

#include <chrono>
#include <string>
#include <vector>

#include <tidepool/pipeline/run.h>

#include "service/wire/json.h"

namespace tidepool::cli {

/// Takes what is on a terminal's line off the screen.
inline constexpr const char* erase_line = "\r\x1b[K";

/// `text` with control characters replaced, so that a file's name cannot steer a terminal or forge a log
/// line.
[[nodiscard]] std::string printable(std::string text);

/// How a failure is told on standard error, and as the whole of `--json`'s output.
[[nodiscard]] std::string error_line(const Error& error);
[[nodiscard]] wire::json::object error_json(const Error& error);
/// What `print_json` writes.
[[nodiscard]] std::string json_text(const wire::json::value& value);

/// One line on standard error. A closed pipe is no reason to stop a job, so failures are ignored.
void say(const std::string& line);
void say_warnings(const std::vector<Warning>& warnings);

/// These write to standard output, whose errors `main` checks once, at the end.
void print_text(const std::string& text);
void print_json(const wire::json::value& value);

/// Progress on standard error: a bar that is redrawn on a terminal, and elsewhere a line now and then.
class ProgressLine {
 public:
  ProgressLine();

  void show(const Progress& progress);
  /// Takes the bar off the screen.
  void clear();

 private:
  bool terminal_;
  bool drawn_ = false;
  std::chrono::nanoseconds last_line_{};
};

}  // namespace tidepool::cli
