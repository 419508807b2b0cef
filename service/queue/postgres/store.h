#pragma once

#include "service/queue/job_queue.h"

namespace tidepool::store {

/// Opens a `postgresql://` URL as libpq reads it, and creates or upgrades the tables. It refuses a schema
/// that a newer version wrote. Fails with `invalid_setting` for a malformed URL, and otherwise with
/// `store_failed`. No error from this function or from the queue contains the password.
[[nodiscard]] Result<std::unique_ptr<jobs::JobQueue>> open_postgres_store(const std::string& url);

}  // namespace tidepool::store
