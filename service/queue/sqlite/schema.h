#pragma once

#include "service/queue/sqlite/connection.h"

namespace tidepool::store {

/// Brings a database to the newest schema, each step whole or not at all. It leaves alone, and refuses, one
/// that is newer or another program's.
[[nodiscard]] Result<> migrate(Sqlite& database);

/// Writes the schema's version again, which makes SQLite write a page.
[[nodiscard]] Result<> stamp(Sqlite& database);

}  // namespace tidepool::store
