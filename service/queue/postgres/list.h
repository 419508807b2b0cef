#pragma once

#include "service/queue/job_store.h"
#include "service/queue/postgres/pool.h"

namespace tidepool::store {

/// `JobStore::list`, in one statement.
[[nodiscard]] Result<jobs::Page> read_page(PostgresPool& pool, const jobs::Query& query);

}  // namespace tidepool::store
