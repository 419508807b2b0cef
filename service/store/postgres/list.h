#pragma once

#include "service/jobs/job_store.h"
#include "service/store/postgres/pool.h"

namespace tidepool::store {

/// `JobStore::list`, in one statement.
[[nodiscard]] Result<jobs::Page> read_page(PostgresPool& pool, const jobs::Query& query);

}  // namespace tidepool::store
