#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "service/queue/shared_store.h"

namespace tidepool::store {

/// Opens a `postgresql://` URL as libpq reads it, and creates the tables or brings older ones up to date. It
/// refuses a schema that a newer version wrote. Fails with `invalid_setting` for a URL that cannot be read,
/// and otherwise with `store_failed`. No error of this or of the store holds the password.
[[nodiscard]] Result<std::unique_ptr<cluster::SharedStore>> open_postgres_store(const std::string& url);

/// For logs: the user, hosts and database of a URL, and nothing of one that cannot be read.
[[nodiscard]] std::string without_secrets(std::string_view url);

}  // namespace tidepool::store
