#include "api/cli/program.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "api/cli/command_line.h"
#include "api/cli/terminal.h"
#include "service/jobs/errors.h"
#include "service/wire/presets.h"

namespace tidepool::cli {
namespace {

ExitStatus conclude(Result<> outcome) {
  if (outcome && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)) {
    outcome = fail(errc::internal, "cannot write to standard output");
  }
  return outcome ? ExitStatus::done : report(outcome.error());
}

}  // namespace

ExitStatus report(const Error& error) {
  std::fflush(stdout);
  say(error_line(error));
  const auto is_it = [&](const ErrorKind& kind) { return error.is(kind); };
  constexpr std::array misfits{errc::budget_too_small, errc::budget_busy, errc::budget_deadlock,
                               errc::over_budget};
  if (std::ranges::any_of(misfits, is_it)) {
    return ExitStatus::cannot_fit;
  }
  constexpr std::array usage_faults{errc::invalid_setting, errc::malformed_json, errc::unknown_field,
                                    errc::unknown_preset,  errc::invalid_job,    errc::unsupported_setting};
  return std::ranges::any_of(usage_faults, is_it) ? ExitStatus::bad_usage : ExitStatus::failed;
}

int run_program(int argc, char** argv, const std::function<Result<>(const CommandLine&)>& run) {
  // A closed pipe or a file size limit should fail a write, not end the process. An inherited SIG_IGN for
  // SIGCHLD would lose the workers' exit statuses.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  try {
    const auto line = read_command_line(argc, argv);
    return static_cast<int>(line ? conclude(run(*line)) : line.error());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tidepool: %s [internal]\n", error.what());
    return static_cast<int>(ExitStatus::failed);
  }
}

}  // namespace tidepool::cli
