#pragma once

#include <string>

#include "api/cli/command_line/commands.h"

/// The help, the man page and the shell completions, generated from the commands' definitions.
namespace tidepool::cli {

/// What `--help` prints. Only an example's command may be wider than `width`.
[[nodiscard]] std::string help_for(const Program& program, std::size_t width);
[[nodiscard]] std::string help_for(const Subcommand& command, std::size_t width);

/// tidepool(1), in roff.
[[nodiscard]] std::string man_page(const Program& program);

[[nodiscard]] std::string bash_completion(const Program& program);
[[nodiscard]] std::string zsh_completion(const Program& program);
[[nodiscard]] std::string fish_completion(const Program& program);

}  // namespace tidepool::cli
