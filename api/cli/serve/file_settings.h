#pragma once

#include "api/cli/output/log.h"
#include "api/cli/settings/settings.h"
#include "api/http/files/file_options.h"
#include "service/queue/forbidden_paths.h"

namespace tidepool::cli {

/// `root` is the media root with no links in it, and `program` is what workers run.
[[nodiscard]] jobs::ReservedPaths reserved_paths_of(const ServiceSettings& settings,
                                                    const std::filesystem::path& root,
                                                    const std::filesystem::path& program);

/// Marks the state folder as private, and returns the options of the file routes. They are empty if the
/// routes are off.
[[nodiscard]] std::optional<http::FileOptions> set_up_file_routes(const ServiceSettings& settings,
                                                                  const std::filesystem::path& root,
                                                                  store::Database& database, Log& log);

}  // namespace tidepool::cli
