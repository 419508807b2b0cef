#pragma once

#include <chrono>
#include <cstdio>
#include <mutex>
#include <string>
#include <string_view>

#include "service/queue/status.h"

/// How a job is shown as it runs and once it is done, whether that is here or in a service.
namespace tidepool::cli {

/// `[####------]`, of `width` columns in all, which are at least two.
[[nodiscard]] std::string bar_of(double fraction, std::size_t width);
/// Rounded down, so that only a job which is done has `100%`.
[[nodiscard]] std::string percent_of(const Progress& progress);
/// As a clock has it; empty until that can be told.
[[nodiscard]] std::string time_left(const Progress& progress);

/// The percentage, the speed, the time left and the memory.
[[nodiscard]] std::string progress_text(const jobs::Status& status);
/// A bar, and as many of those figures as `width` has room for.
[[nodiscard]] std::string progress_bar(const jobs::Status& status, std::size_t width);

/// `film.mp4: 50 frames, 1.2 MiB`, with the name as it is.
[[nodiscard]] std::string file_text(const Report::File& file);
/// The outputs, the time and the memory of a job that has succeeded, in whole lines.
[[nodiscard]] std::string summary_of(const jobs::Status& status, std::string_view engine);

/// A bar that is redrawn on a terminal, and elsewhere a line for each ten seconds of the job. Thread-safe.
class ProgressLine {
 public:
  explicit ProgressLine(std::FILE* stream = stderr) : stream_(stream) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { close(); }

  void show(const jobs::Status& status);
  /// A line that stays, in the place of the bar.
  void note(std::string_view line);
  /// Takes the bar off the screen, and shows no more progress.
  void close();

 private:
  void erase_locked();

  std::FILE* const stream_;
  /// Guards what follows, and the order of the writes.
  std::mutex mutex_;
  bool drawn_ = false;
  bool closed_ = false;
  std::chrono::nanoseconds last_line_{};
};

}  // namespace tidepool::cli
