#pragma once

#include "api/cli/output/log.h"
#include "api/cli/settings/settings.h"
#include "api/http/files/file_options.h"

namespace tidepool::cli {

/// Marks the state folder as private, and returns the options of the file routes. They are empty if the
/// routes are off. `root` is the media root with no links in it, and `program` is what workers run.
[[nodiscard]] std::optional<http::FileOptions> set_up_file_routes(const ServiceSettings& settings,
                                                                  const std::filesystem::path& root,
                                                                  const std::filesystem::path& program,
                                                                  store::Database& database, Log& log);

}  // namespace tidepool::cli
