#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The hashes that the database keeps. A stored hash cannot be migrated, so these must never change.
namespace tidepool::store {

[[nodiscard]] std::string to_hex(std::string_view bytes);

/// Stands for `Idempotency::request`, which may hold a password: `sha256:` and the digest in lower-case hex.
/// postgres/upgrade.sql computes the same in SQL.
[[nodiscard]] std::string request_hash(std::string_view request);

/// A JSON array with an entry for each output and each folder above it: the path's SHA-256 in hex, 1 for an
/// output or 0 for a folder, and the output's index.
[[nodiscard]] std::string path_hashes(const std::vector<std::string>& outputs);

}  // namespace tidepool::store
