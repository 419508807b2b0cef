#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace tidepool::jobs {

/// Splits what a worker prints into lines, and limits their length and rate. The caller passes the time in.
class OutputLines {
 public:
  using OnLine = std::function<void(std::string_view line)>;
  using TimePoint = std::chrono::steady_clock::time_point;

  /// A line is cut after this many bytes.
  static constexpr std::size_t longest_line = 1000;
  static constexpr std::size_t most_lines = 100;
  /// At most `most_lines` are passed on in each period. One more line then says how many were left out.
  static constexpr std::chrono::seconds period{10};

  explicit OutputLines(OnLine on_line) : on_line_(std::move(on_line)) {}

  void take(std::string_view text, TimePoint now);
  /// Passes on a last line that has no newline.
  void finish();

 private:
  void end_line();
  void end_period();

  OnLine on_line_;
  std::string line_;
  TimePoint period_end_;
  std::size_t lines_ = 0;
};

}  // namespace tidepool::jobs
