#pragma once

#include "service/queue/postgres/connection.h"

namespace tidepool::store {

/// Brings the connection's current schema up to date. Any number of nodes may do so at once.
[[nodiscard]] Result<> migrate(Postgres& database);

}  // namespace tidepool::store
