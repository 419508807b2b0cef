#pragma once

#include <cstdarg>
#include <functional>
#include <string>

namespace tidepool::pipeline {

/// Captures what FFmpeg's libraries log on the current thread while it exists, so that nothing reaches the
/// terminal.
class AvLog {
 public:
  /// Called for each message of error level, with the context that logged it. It is not given the text, which
  /// differs between FFmpeg's versions.
  using Listener = std::function<void(const void* source)>;

  explicit AvLog(Listener on_error = {});
  AvLog(const AvLog&) = delete;
  AvLog& operator=(const AvLog&) = delete;
  ~AvLog();

  /// Describes a failure for the user: the first error that was logged, or else FFmpeg's text for `status`.
  [[nodiscard]] std::string explain(int status) const;

 private:
  static void log_callback(void* source, int level, const char* format, va_list values) noexcept;

  AvLog* outer_;
  Listener on_error_;
  std::string first_error_;
};

}  // namespace tidepool::pipeline
