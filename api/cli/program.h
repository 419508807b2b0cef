#pragma once

#include <functional>

#include "api/cli/command_line/command_line.h"

namespace tidepool::cli {

/// The whole `main` of `tidepool`, and of each program that it hands over to. It reads the command line, has
/// `run` carry out any command, tells of a failure on standard error, and returns the exit status.
[[nodiscard]] int run_program(int argc, char** argv, const std::function<Result<>(const CommandLine&)>& run);

}  // namespace tidepool::cli
