#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <thread>

#include "service/wire/json.h"

namespace tidepool::cli {

/// `automatic` is `text` on a terminal, and `json` elsewhere.
enum class LogFormat { automatic, json, text };
enum class LogLevel { debug, info, warning, error };

[[nodiscard]] std::span<const std::string_view> names_of(LogFormat);
[[nodiscard]] std::span<const std::string_view> names_of(LogLevel);

/// The service's log. Each record is one line, whatever bytes its values hold.
///
/// Thread-safe. A separate thread does the writing, so no call waits for the log's reader. Records are
/// dropped while the queue is full, and a `log_dropped` record in their place says how many.
class Log {
 public:
  /// The log writes to a duplicate of `fd`.
  Log(int fd, LogFormat format, LogLevel least);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  /// Waits up to two seconds for the queued lines to be written.
  ~Log();

  /// `fields` holds strings, numbers and booleans. Long strings are truncated.
  void write(LogLevel level, std::string_view event, std::string_view message,
             const wire::json::object& fields = {});
  /// Writes a line unchanged, in order with the records. It is never filtered or dropped.
  void write_plain(std::string line);

  /// The number of records so far that were dropped or could not be written.
  [[nodiscard]] std::uint64_t dropped() const;

 private:
  class LineQueue;

  const LogFormat format_;
  const LogLevel least_;
  /// Shared with the writer thread, which is detached if it is stuck in a write when the log is destroyed.
  const std::shared_ptr<LineQueue> queue_;
  std::thread writer_;
};

}  // namespace tidepool::cli
