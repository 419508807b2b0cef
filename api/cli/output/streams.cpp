#include "api/cli/output/streams.h"

#include <cerrno>
#include <cstdio>

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "api/cli/output/text.h"
#include "service/wire/conversions.h"

namespace tidepool::cli {

std::string error_line(const Error& error) {
  return fmt::format("tidepool: {} [{}{}]", error.message, error.code,
                     error.field.empty() ? "" : " at " + error.field);
}

wire::json::object error_json(const Error& error) { return {{"error", wire::to_json(error)}}; }

std::string json_text(const wire::json::value& value) {
  return with_controls_escaped(wire::print(value, wire::JsonLayout::indented)) + '\n';
}

bool write_all(int fd, std::string_view text) {
  while (!text.empty()) {
    if (const ssize_t written = ::write(fd, text.data(), text.size()); written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {  // A process that shares the descriptor may have made it non-blocking.
      pollfd ready{fd, POLLOUT, 0};
      ::poll(&ready, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

void say(std::string_view line) {
  // Flushing keeps the output in order when both streams go to the same file.
  std::fflush(stdout);
  std::fputs((printable(line) + '\n').c_str(), stderr);
}

void say_warnings(const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) {
    say(fmt::format("tidepool: warning: {} [{}]", warning.message, warning.code));
  }
}

void print_text(const std::string& text) { std::fputs(text.c_str(), stdout); }

void print_json(const wire::json::value& value) { print_text(json_text(value)); }

}  // namespace tidepool::cli
