#pragma once

#include "api/cli/command_line/command_line.h"

/// The commands that need no service. Each prints its result, and `run_program` prints any failure.
namespace tidepool::cli {

[[nodiscard]] Result<> transcode_command(const CommandLine& line);
[[nodiscard]] Result<> plan_command(const CommandLine& line);
[[nodiscard]] Result<> probe_command(const CommandLine& line);
[[nodiscard]] Result<> devices_command(const CommandLine& line);
[[nodiscard]] Result<> presets_command(const CommandLine& line);

}  // namespace tidepool::cli
