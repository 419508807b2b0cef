#pragma once

#include <string>
#include <string_view>

namespace tidepool::store {

/// What a store keeps of `Idempotency::request`, which may hold a password: `sha256:` and the digest in
/// lower-case hex. A stored hash cannot be migrated, so this must never change. PostgreSQL's step to schema 2
/// computes the same in SQL.
[[nodiscard]] std::string request_hash(std::string_view request);

}  // namespace tidepool::store
