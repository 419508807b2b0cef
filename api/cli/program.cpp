#include "api/cli/program.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include <unistd.h>

#include "api/cli/manual/manual.h"
#include "api/cli/output/streams.h"
#include "service/queue/errors.h"
#include "service/wire/presets.h"

namespace tidepool::cli {
namespace {

enum class ExitStatus { done = 0, failed = 1, bad_usage = 2, cannot_fit = 3 };

/// Longer lines are hard to read.
constexpr std::size_t widest_help = 100;

ExitStatus status_for(const Error& error) {
  const auto is_it = [&](const ErrorKind& kind) { return error.is(kind); };
  constexpr std::array misfits{errc::budget_too_small, errc::budget_busy, errc::budget_deadlock,
                               errc::over_budget};
  if (std::ranges::any_of(misfits, is_it)) {
    return ExitStatus::cannot_fit;
  }
  constexpr std::array usage_faults{
      errc::invalid_setting, errc::malformed_json,      errc::unknown_field, errc::unknown_preset,
      errc::invalid_job,     errc::unsupported_setting, errc::invalid_query, errc::invalid_idempotency_key};
  return std::ranges::any_of(usage_faults, is_it) ? ExitStatus::bad_usage : ExitStatus::failed;
}

Result<> carry_out(const CommandLine& line, const std::function<Result<>(const CommandLine&)>& run) {
  if (line.action == CliAction::version) {
    print_text("tidepool " TIDEPOOL_VERSION "\n");
  } else if (line.action == CliAction::help) {
    const std::size_t width = std::min(width_for(STDOUT_FILENO), widest_help);
    print_text(line.topic == nullptr ? help_for(the_program(), width) : help_for(*line.topic, width));
  } else {
    return run(line);
  }
  return {};
}

}  // namespace

int run_program(int argc, char** argv, const std::function<Result<>(const CommandLine&)>& run) {
  // A closed pipe or a file size limit should fail a write, not end the process. An inherited SIG_IGN for
  // SIGCHLD would lose the workers' exit statuses.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  try {
    const std::vector<std::string> words{argv + std::min(argc, 1), argv + argc};
    Result<> outcome =
        parse_command_line(words).and_then([&](const CommandLine& line) { return carry_out(line, run); });
    if (outcome && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)) {
      outcome = fail(errc::internal, "cannot write to standard output");
    }
    if (!outcome) {
      say(error_line(outcome.error()));
    }
    return static_cast<int>(outcome ? ExitStatus::done : status_for(outcome.error()));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tidepool: %s [internal]\n", error.what());
    return static_cast<int>(ExitStatus::failed);
  }
}

}  // namespace tidepool::cli
