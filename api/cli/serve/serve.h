#pragma once

#include <filesystem>
#include <stop_token>

#include "api/cli/output/log.h"
#include "api/cli/settings/settings.h"

namespace tidepool::cli {

/// Puts the service's parts together, and runs them until `stop`. `program` is the `tidepool` that workers
/// run.
[[nodiscard]] Result<> serve(const ServiceSettings& settings, const std::filesystem::path& program, Log& log,
                             const std::stop_token& stop);

}  // namespace tidepool::cli
