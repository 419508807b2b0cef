#include "api/cli/output/log.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "api/cli/output/streams.h"
#include "api/cli/output/text.h"
#include "pool/unique_fd.h"
#include "service/wire/times.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;

constexpr std::size_t max_queued_bytes = mib(1).count();
constexpr std::size_t longest_value = 2000;
constexpr std::chrono::seconds flush_timeout{2};

json::value truncated(std::string_view text) {
  return wire::json::string{text.size() > longest_value ? fmt::format("{}...", text.substr(0, longest_value))
                                                        : text};
}

std::string key_values(const json::object& record) {
  const auto is_plain = [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '"' && letter != '=' && letter != '\\';
  };
  std::string line;
  for (const json::key_value_pair& field : record) {
    const json::string* text = field.value().if_string();
    line.append(line.empty() ? "" : " ").append(field.key()).append("=");
    line += text != nullptr && !text->empty() && std::ranges::all_of(*text, is_plain)
                ? std::string{*text}
                : wire::print(field.value());
  }
  return line;
}

std::string line_for(LogFormat format, LogLevel level, std::string_view event, std::string_view message,
                     const json::object& fields) {
  json::object record{
      {"time",
       wire::print_time(std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()))},
      {"level", names_of(level)[static_cast<std::size_t>(level)]},
      {"event", event},
      {"message", truncated(message)}};
  for (const json::key_value_pair& field : fields) {
    record.emplace(field.key(),
                   field.value().is_string() ? truncated(field.value().get_string()) : field.value());
  }
  return with_controls_escaped(format == LogFormat::text ? key_values(record) : wire::print(record)) + '\n';
}

}  // namespace

class Log::LineQueue {
 public:
  LineQueue(int fd, LogFormat format)
      : fd_(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)), format_(format) {}

  void add(std::string line, bool may_drop) {
    const std::scoped_lock lock{mutex_};
    if (may_drop && bytes_ >= max_queued_bytes) {
      ++lines_.back().dropped_after;
      ++dropped;
      return;
    }
    bytes_ += line.size();
    lines_.push_back({std::move(line)});
    changed_.notify_all();
  }

  /// The writer thread's loop. It returns once the queue is closed and empty.
  void write_out() {
    std::unique_lock lock{mutex_};
    for (;;) {
      changed_.wait(lock, [&] { return closed_ || !lines_.empty(); });
      if (lines_.empty()) {
        return;
      }
      // The line stays in the queue until it is written. The reference stays valid, because a deque does not
      // move its elements as it grows.
      QueuedLine& line = lines_.front();
      lock.unlock();
      dropped += write_all(fd_.get(), line.text) ? 0 : 1;
      lock.lock();
      bytes_ -= line.text.size();
      if (line.dropped_after == 0) {
        lines_.pop_front();
      } else {
        line = {line_for(format_, LogLevel::error, "log_dropped", "the log was not read fast enough",
                         {{"count", line.dropped_after}})};
        bytes_ += line.text.size();
      }
      changed_.notify_all();
    }
  }

  /// Closes the queue, and returns whether every line was written in time.
  bool close() {
    std::unique_lock lock{mutex_};
    closed_ = true;
    changed_.notify_all();
    return changed_.wait_for(lock, flush_timeout, [&] { return lines_.empty(); });
  }

  std::atomic<std::uint64_t> dropped = 0;

 private:
  struct QueuedLine {
    std::string text;
    std::uint64_t dropped_after = 0;
  };

  const UniqueFd fd_;
  const LogFormat format_;
  /// Guards the members below. It is never held during a write, and no other lock is taken under it.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<QueuedLine> lines_;
  std::size_t bytes_ = 0;
  bool closed_ = false;
};

std::span<const std::string_view> names_of(LogFormat /*format*/) {
  static constexpr std::array<std::string_view, 3> names{"auto", "json", "text"};
  return names;
}

std::span<const std::string_view> names_of(LogLevel /*level*/) {
  static constexpr std::array<std::string_view, 4> names{"debug", "info", "warning", "error"};
  return names;
}

Log::Log(int fd, LogFormat format, LogLevel least)
    : format_(format != LogFormat::automatic ? format
              : ::isatty(fd) != 0            ? LogFormat::text
                                             : LogFormat::json),
      least_(least),
      queue_(std::make_shared<LineQueue>(fd, format_)),
      writer_([queue = queue_] { queue->write_out(); }) {}

Log::~Log() {
  if (queue_->close()) {
    writer_.join();
  } else {
    writer_.detach();
  }
}

void Log::write(LogLevel level, std::string_view event, std::string_view message,
                const json::object& fields) {
  if (level >= least_) {
    queue_->add(line_for(format_, level, event, message, fields), true);
  }
}

void Log::write_plain(std::string line) { queue_->add(std::move(line) + '\n', false); }

std::uint64_t Log::dropped() const { return queue_->dropped; }

}  // namespace tidepool::cli
