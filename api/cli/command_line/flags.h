#pragma once

#include "api/cli/command_line/commands.h"

/// The definitions of the flags, for the commands in commands.cpp.
namespace tidepool::cli {

struct SharedFlags {
  FlagGroup job;
  FlagGroup video;
  FlagGroup filters;
  FlagGroup tracks;
  FlagGroup pictures;
  FlagGroup hls;
  FlagGroup budget;
  FlagGroup service;
};

[[nodiscard]] const SharedFlags& shared_flags();

/// The flags that belong to one command only, ending with `--help`.
[[nodiscard]] std::vector<Flag> own_flags(CliAction action);

}  // namespace tidepool::cli
