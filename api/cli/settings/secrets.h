#pragma once

#include "api/cli/settings/settings.h"

/// Reads the bearer tokens, the webhook key and the S3 credentials. Errors never quote a secret.
namespace tidepool::cli {

/// Fills in `tokens` and `webhook_secret` from their sources. It refuses a token that no client could send,
/// and webhook hosts without a secret.
[[nodiscard]] Result<ServiceSettings> with_secrets(ServiceSettings settings);
/// Fills in `remote.credentials`. It refuses a key id without its secret, and a secret without its id.
[[nodiscard]] Result<ServiceSettings> with_s3_secrets(ServiceSettings settings);

/// Checks that there are tokens, and that none is short enough to guess, as a non-loopback address requires.
[[nodiscard]] Result<> check_tokens_for_network(const ServiceSettings& settings);

}  // namespace tidepool::cli
