#pragma once

#include "service/queue/job_store.h"
#include "service/queue/sqlite/connection.h"

namespace tidepool::store {

struct Selection {
  /// Of the page's jobs, the newest first.
  std::vector<std::int64_t> sequences;
  /// Empty when no job is left to look at.
  std::string next_cursor;
};

/// Its cost follows the query's limit, and not the size of the store. So where several filters each match
/// many jobs and share few, the page is short.
[[nodiscard]] Result<Selection> select_page(Sqlite& database, const jobs::Query& query);

}  // namespace tidepool::store
