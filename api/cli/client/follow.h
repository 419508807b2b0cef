#pragma once

#include "api/cli/client/service.h"
#include "api/cli/command_line/command_line.h"

namespace tidepool::cli {

/// Prints the answer to a submission. If the command is going to wait, that is only the job's id.
[[nodiscard]] Result<> print_submitted_job(const Result<RemoteJob>& job, const CommandLine& line);

/// Shows a job's progress until it ends, and keeps `job` up to date. It gives the job's own outcome, or
/// `interrupted` after a stop. Jobs outlast a restart of their service, so an unreachable service is tried
/// again for as long as a request may take.
[[nodiscard]] Result<> follow_job(Service& service, RemoteJob& job, const CommandLine& line,
                                  const std::stop_token& stop);

/// Prints the warnings, and the same summary as `tidepool transcode`.
void print_ended_job(const RemoteJob& job, const Result<>& outcome, const CommandLine& line);

}  // namespace tidepool::cli
