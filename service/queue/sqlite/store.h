#pragma once

#include <filesystem>
#include <memory>

#include "service/queue/job_store.h"

namespace tidepool::store {

/// Creates the database, or brings an older one up to date. It refuses one that a newer version wrote, one
/// that belongs to another program, and one that another service has open.
[[nodiscard]] Result<std::unique_ptr<jobs::JobStore>> open_sqlite_store(const std::filesystem::path& file);

}  // namespace tidepool::store
