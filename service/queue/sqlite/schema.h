#pragma once

#include "service/queue/sqlite/connection.h"

namespace tidepool::store {

inline constexpr std::int64_t sqlite_schema_version = 4;

/// Creates the schema or upgrades it, in one transaction, and prepares the connection for the procedures. It
/// refuses, without changing it, a database that is too old, too new or another program's.
[[nodiscard]] Result<> migrate(Sqlite& database);

}  // namespace tidepool::store
