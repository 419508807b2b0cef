#pragma once

#include "api/cli/command_line/command_line.h"

/// The commands that need no service. Each prints its result; telling of a failure is `run_program`'s.
namespace tidepool::cli {

[[nodiscard]] Result<> transcode_command(const CommandLine& line);
[[nodiscard]] Result<> plan_command(const CommandLine& line);
[[nodiscard]] Result<> devices_command(const CommandLine& line);
[[nodiscard]] Result<> presets_command(const CommandLine& line);

}  // namespace tidepool::cli
