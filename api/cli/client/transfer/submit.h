#pragma once

#include "api/cli/client/service.h"
#include "api/cli/command_line/command_line.h"

namespace tidepool::cli {

/// Runs `tidepool submit` with `--upload` or `--download`. It prints the result, and `run_program` reports a
/// failure. Call it before there is a second thread.
[[nodiscard]] Result<> submit_with_files(Service& service, jobs::Submission submission,
                                         const CommandLine& line);

}  // namespace tidepool::cli
