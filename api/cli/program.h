#pragma once

#include <functional>

#include "api/cli/command_line/command_line.h"

namespace tidepool::cli {

/// The main function of `tidepool`, and of each program that it execs. It parses the command line, calls
/// `run` for any command, prints a failure on standard error, and returns the exit status.
[[nodiscard]] int run_program(int argc, char** argv, const std::function<Result<>(const CommandLine&)>& run);

}  // namespace tidepool::cli
