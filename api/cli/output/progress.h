#pragma once

#include <chrono>
#include <cstdio>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "service/queue/status.h"

/// Text that shows a job's progress, for both local and remote jobs.
namespace tidepool::cli {

/// A bar such as `[####------]`. `width` includes the brackets, and must be at least 2.
[[nodiscard]] std::string bar_of(double fraction, std::size_t width);
/// The percentage is rounded down, so that only a finished job shows `100%`.
[[nodiscard]] std::string percent_of(const Progress& progress);
/// The estimated time left, such as `1:05`, or empty if it cannot be estimated yet.
[[nodiscard]] std::string time_left(const Progress& progress);

/// The percentage, the speed, the time left and the memory.
[[nodiscard]] std::string progress_text(const jobs::Status& status);
/// A bar, followed by as much of `progress_text` as fits in `width`.
[[nodiscard]] std::string progress_bar(const jobs::Status& status, std::size_t width);

/// Shows progress as a bar that is redrawn on a terminal, and elsewhere as a line every ten seconds.
/// Thread-safe.
class ProgressLine {
 public:
  /// With a null stream it prints nothing, as `--quiet` asks.
  explicit ProgressLine(std::FILE* stream = stderr) : stream_(stream), closed_(stream == nullptr) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { close(); }

  void show(const jobs::Status& status);
  /// Shows the progress of work that is not a job. `elapsed` is the time since that work began.
  void show(double fraction, std::string_view text, std::chrono::nanoseconds elapsed);
  /// Erases the bar and prints a permanent line.
  void note(std::string_view line);
  /// Erases the bar and calls `print`, which may write to any stream.
  void interject(const std::function<void()>& print);
  /// Erases the bar, and ignores any further progress.
  void close();

 private:
  void draw(const std::function<std::string(std::size_t width)>& bar, const std::string& line,
            std::chrono::nanoseconds elapsed);
  void erase_locked();

  std::FILE* const stream_;
  /// Guards the members below, and keeps the writes in order.
  std::mutex mutex_;
  bool drawn_ = false;
  bool closed_;
  std::chrono::nanoseconds last_line_{};
};

}  // namespace tidepool::cli
