#pragma once

#include <filesystem>

#include "service/queue/job_queue.h"

namespace tidepool::store {

/// Creates or upgrades the database. It refuses one whose schema is too old or too new, one that belongs to
/// another program, and one that another service has open.
[[nodiscard]] Result<std::unique_ptr<Database>> open_sqlite_database(const std::filesystem::path& file);

/// The queue on that database.
[[nodiscard]] Result<std::unique_ptr<jobs::JobQueue>> open_sqlite_store(const std::filesystem::path& file);

}  // namespace tidepool::store
