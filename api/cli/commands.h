#pragma once

#include "api/cli/options.h"

/// Each command prints its result. Reporting a failure on standard error, and the exit status, are `main`'s.
namespace tidepool::cli {

[[nodiscard]] Result<> transcode_command(const JobOptions& options);
[[nodiscard]] Result<> plan_command(const JobOptions& options);
[[nodiscard]] Result<> devices_command(bool json);
[[nodiscard]] Result<> presets_command(const std::optional<std::string>& folder, bool json);

}  // namespace tidepool::cli
