#pragma once

#include <span>
#include <string>

#include "api/cli/command_line/commands.h"
#include "api/cli/options/client_options.h"
#include "api/cli/options/job_options.h"
#include "api/cli/settings/settings.h"

namespace tidepool::cli {

/// What was asked for. Each command reads the parts that it has flags for.
struct CommandLine {
  Action action = Action::help;
  /// The command that `help` is about; null for the program.
  const Command* topic = nullptr;
  /// A job's id, or a worker's media root.
  std::optional<std::string> subject;
  bool json = false;

  JobOptions job;
  BudgetOptions budget;
  std::optional<std::string> wait_timeout;

  ServiceOptions service;
  std::optional<std::string> idempotency_key;
  bool wait = false;
  ListOptions list;
  TopOptions top;

  ServeFlags serve;
};

/// `words` are those after the program's name. It looks at no value, and an error repeats none, since one may
/// be a secret. Only one thread may call it at a time.
[[nodiscard]] Result<CommandLine> parse_command_line(std::span<const std::string> words);

}  // namespace tidepool::cli
