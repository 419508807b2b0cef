#pragma once

#include "api/cli/output/log.h"
#include "api/cli/settings/settings.h"
#include "service/node/job_service.h"

namespace tidepool::cli {

/// Opens the SQLite file or the PostgreSQL URL that the settings name.
[[nodiscard]] Result<std::unique_ptr<jobs::JobQueue>> open_queue(const ServiceSettings& settings);

/// On a shared database, it adds the node's identity to `options`, and logs that the node has joined.
[[nodiscard]] Result<std::unique_ptr<jobs::JobService>> start_node(
    const ServiceSettings& settings, jobs::JobQueue& queue, jobs::Workers& workers,
    const jobs::MediaRoot& root, const Budget& budget, jobs::NodeOptions options, Log& log);

}  // namespace tidepool::cli
