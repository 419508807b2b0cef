#pragma once

#include "api/cli/client/service.h"

namespace tidepool::cli {

/// Shows a job's progress until it ends, and keeps `job` up to date. It gives the job's own outcome, or
/// `interrupted` after Ctrl-C. Jobs outlast a restart of their service, so an unreachable service is tried
/// again for as long as a request may take. Call it before there is a second thread.
[[nodiscard]] Result<> follow(Service& service, RemoteJob& job);

}  // namespace tidepool::cli
