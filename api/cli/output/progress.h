#pragma once

#include <chrono>
#include <cstdio>
#include <mutex>
#include <string>
#include <string_view>

#include "service/queue/status.h"

/// Text that shows a job's progress and its result, for both local and remote jobs.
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

/// A line such as `film.mp4: 50 frames, 1.2 MiB`. The name is not made printable.
[[nodiscard]] std::string file_text(const Report::File& file);
/// Lines that give the outputs, the time and the memory of a job that has succeeded.
[[nodiscard]] std::string summary_of(const jobs::Status& status, std::string_view engine);

/// Shows progress as a bar that is redrawn on a terminal, and elsewhere as a line every ten seconds.
/// Thread-safe.
class ProgressLine {
 public:
  explicit ProgressLine(std::FILE* stream = stderr) : stream_(stream) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { close(); }

  void show(const jobs::Status& status);
  /// Erases the bar and prints a permanent line.
  void note(std::string_view line);
  /// Erases the bar, and ignores any further progress.
  void close();

 private:
  void erase_locked();

  std::FILE* const stream_;
  /// Guards the members below, and keeps the writes in order.
  std::mutex mutex_;
  bool drawn_ = false;
  bool closed_ = false;
  std::chrono::nanoseconds last_line_{};
};

}  // namespace tidepool::cli
