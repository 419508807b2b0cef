#pragma once

#include "api/cli/command_line/command_line.h"

/// The commands that talk to a service. Each prints its result, and `run_program` reports a failure.
namespace tidepool::cli {

[[nodiscard]] Result<> submit_command(const CommandLine& line);
[[nodiscard]] Result<> jobs_command(const CommandLine& line);
[[nodiscard]] Result<> cancel_command(const CommandLine& line);
[[nodiscard]] Result<> top_command(const CommandLine& line);

}  // namespace tidepool::cli
