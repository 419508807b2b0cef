#pragma once

#include "api/cli/command_line/commands.h"

/// The flags that commands.cpp gives to the commands.
namespace tidepool::cli {

struct SharedFlags {
  FlagGroup job;
  FlagGroup video;
  FlagGroup tracks;
  FlagGroup hls;
  FlagGroup budget;
  FlagGroup service;
};

[[nodiscard]] const SharedFlags& shared_flags();

/// Those of one command alone, ending in `--help`.
[[nodiscard]] std::vector<Flag> own_flags(Action action);

}  // namespace tidepool::cli
