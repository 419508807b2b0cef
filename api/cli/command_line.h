#pragma once

#include <string>

#include "api/cli/options.h"
#include "api/cli/program.h"
#include "api/cli/settings.h"

namespace tidepool::cli {

struct CommandLine {
  enum class Command { transcode, plan, devices, presets, serve, worker };

  Command command{};
  /// `devices` and `presets` have their flags here too.
  JobOptions job;
  ServeFlags serve;
  std::string worker_root;
};

/// When there is nothing to run, it has printed the help, the version or the fault, and gives the exit
/// status.
[[nodiscard]] tl::expected<CommandLine, ExitStatus> read_command_line(int argc, const char* const* argv);

}  // namespace tidepool::cli
