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

/// The service's log: one record a line, whatever bytes its values hold.
///
/// Thread-safe. A thread of its own does the writing, so no call waits for the reader. Records that find the
/// backlog full are dropped, and a `log_dropped` record in their place says how many.
class Log {
 public:
  /// It writes to a copy of `fd`.
  Log(int fd, LogFormat format, LogLevel least);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  /// Waits up to two seconds for the backlog to be taken.
  ~Log();

  /// `fields` holds strings, numbers and booleans. Long strings are cut short.
  void write(LogLevel level, std::string_view event, std::string_view message,
             const wire::json::object& fields = {});
  /// A line as it is, in order with the records. It is neither filtered nor dropped.
  void write_plain(std::string line);

  /// All the records so far that were dropped, or could not be written.
  [[nodiscard]] std::uint64_t dropped() const;

 private:
  class Backlog;

  const LogFormat format_;
  const LogLevel least_;
  /// Shared with the writer, which is left behind if it is stuck in a write at the end.
  const std::shared_ptr<Backlog> backlog_;
  std::thread writer_;
};

}  // namespace tidepool::cli
