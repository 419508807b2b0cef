#pragma once

#include <chrono>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "service/queue/database.h"

namespace tidepool::http {

/// What a signed link allows its holder to read.
struct LinkGrant {
  std::chrono::sys_seconds expires_at;
  /// A file, a manifest or the pattern of a series, relative to the media root.
  std::filesystem::path path;
  bool is_series = false;
  /// The folder that the manifest referred to when the link was made, or empty.
  std::filesystem::path folder;
};

/// Signs grants with HMAC-SHA256. The key derives from a token, so that withdrawing the token ends its links,
/// and from a random secret in the store, so that a link cannot be used to test guesses of the token. Every
/// node has both. Thread-safe; the first call blocks on the store.
class LinkSigner {
 public:
  /// The database must outlive the calls. `tokens` is empty for a service that has none.
  LinkSigner(store::Database& database, std::vector<std::string> tokens);

  /// Returns one segment of a URL's path. A service without tokens ignores `token`.
  [[nodiscard]] Result<std::string> sign(const LinkGrant& grant, const std::string& token);
  /// Fails with `link_invalid` or `link_expired`.
  [[nodiscard]] Result<LinkGrant> verify(std::string_view signature, std::chrono::sys_seconds now);

 private:
  [[nodiscard]] Result<std::string> secret();

  store::Database& database_;
  const std::vector<std::string> tokens_;
  std::mutex mutex_;
  std::string secret_;
};

}  // namespace tidepool::http
