#pragma once

#include "service/queue/database.h"

namespace tidepool::store {

/// The statement for `Database::page`, whose parameters it adds to `values`. Each row has one more column,
/// which is `t` if another job follows it.
[[nodiscard]] std::string page_statement(const jobs::JobQuery& query, std::int64_t before,
                                         const std::string& columns, SqlValues& values);

}  // namespace tidepool::store
