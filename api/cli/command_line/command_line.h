#pragma once

#include <span>
#include <string>

#include "api/cli/command_line/commands.h"
#include "api/cli/options/client_options.h"
#include "api/cli/options/job_options.h"
#include "api/cli/settings/settings.h"

namespace tidepool::cli {

/// The parsed command line. Each command reads only the members that it has flags for.
struct CommandLine {
  CliAction action = CliAction::help;
  /// The command to print help for, or null for the program's own help.
  const Subcommand* topic = nullptr;
  /// A job's id, or a worker's media root.
  std::optional<std::string> subject;
  bool json = false;
  bool quiet = false;

  JobOptions job;
  BudgetOptions budget;
  std::optional<std::string> wait_timeout;
  BatchOptions batch;

  ServiceOptions service;
  std::optional<std::string> idempotency_key;
  bool wait = false;
  FileTransferOptions transfer;
  ListOptions list;
  TopOptions top;

  ServeFlags serve;
};

/// `words` are the arguments after the program's name. Values are not validated here, and errors never quote
/// them, because a value may be a secret. It is not thread-safe.
[[nodiscard]] Result<CommandLine> parse_command_line(std::span<const std::string> words);

}  // namespace tidepool::cli
