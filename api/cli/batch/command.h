#pragma once

#include "api/cli/command_line/command_line.h"

namespace tidepool::cli {

/// Runs `tidepool batch`, in the program that `become_batch` starts. It prints the summary, and `run_program`
/// reports a failure. Call it before there is a second thread.
[[nodiscard]] Result<> batch_command(const CommandLine& line);

}  // namespace tidepool::cli
