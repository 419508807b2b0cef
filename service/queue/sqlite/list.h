#pragma once

#include "service/queue/sqlite/connection.h"

namespace tidepool::store {

/// Implements `Database::page`. The cost depends on the query's limit and not on the size of the database, so
/// the page is short where several filters each match many jobs but have few in common.
[[nodiscard]] Result<RowPage> read_page(Sqlite& database, const jobs::JobQuery& query, std::int64_t before,
                                        const std::string& columns);

}  // namespace tidepool::store
