#include "api/cli/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "api/cli/terminal.h"

namespace tidepool::cli {
namespace {

void write(spdlog::level::level_enum level, const std::string& message) {
  static spdlog::logger logger = [] {
    spdlog::logger made{"tidepool", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  logger.log(level, spdlog::string_view_t{printable(message)});
}

}  // namespace

void log_info(const std::string& message) { write(spdlog::level::info, message); }

void log_fault(const Error& error) { write(spdlog::level::err, error.message); }

void log_change(const jobs::Record& record) {
  std::string line = fmt::format("job {} {}", record.id, name_of(record.state));
  if (record.state == jobs::State::failed) {
    write(spdlog::level::warn, fmt::format("{}: {} [{}]", line, record.error->message, record.error->code));
    return;
  }
  if (record.state == jobs::State::queued) {
    line += record.attempts > 0 ? " again" : ": " + record.request.input.native();
  } else if (record.state == jobs::State::running) {
    line += fmt::format(" in {}, attempt {}", to_string(record.status.memory.host.planned), record.attempts);
  }
  log_info(line);
}

}  // namespace tidepool::cli
