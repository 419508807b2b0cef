#pragma once

#include "api/cli/settings/settings.h"

/// Tokens, the webhooks' key and S3's. No error repeats one.
namespace tidepool::cli {

/// Fills in `tokens` and `webhook_secret` from their sources. It refuses a token that no client could send,
/// and webhook hosts without a secret.
[[nodiscard]] Result<Settings> with_secrets(Settings settings);
/// Fills in `remote.credentials`. It refuses one half of a key without the other.
[[nodiscard]] Result<Settings> with_s3_secrets(Settings settings);

/// Refuses settings that would leave an address off loopback with no token, or with one that can be guessed.
[[nodiscard]] Result<> check_tokens_for_network(const Settings& settings);

}  // namespace tidepool::cli
