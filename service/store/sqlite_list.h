#pragma once

#include "service/jobs/job_store.h"
#include "service/store/sqlite.h"

namespace tidepool::store {

struct Sql {
  std::string text;
  Sqlite::Parameters parameters;
};

/// A SELECT of the sequences of the newest `count` jobs that pass the query's filters and cursor. Its cost
/// follows `count`, and not the size of the store, unless several filters each match many jobs and share
/// few. The parameters refer to `query`.
[[nodiscard]] Result<Sql> select_sequences(Sqlite& database, const jobs::Query& query, std::size_t count);

}  // namespace tidepool::store
