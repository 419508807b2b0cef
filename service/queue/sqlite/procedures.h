#pragma once

#include <string_view>

namespace tidepool::store {

/// A procedure's statements, for `Sqlite::run_until_rows`. postgres/procedures.sql describes each procedure.
/// Those that only a cluster needs have no statements here.
[[nodiscard]] std::string_view sqlite_procedure(std::string_view name);

}  // namespace tidepool::store
