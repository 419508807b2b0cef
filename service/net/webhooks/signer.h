#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pool/error.h>

#include "service/queue/clock.h"

namespace tidepool::webhooks {

/// What a secret starts with when the rest is its key in base64, which is the form that the standard's
/// libraries take.
inline constexpr std::string_view encoded_prefix = "whsec_";

/// Signs calls by the Standard Webhooks scheme.
class Signer {
 public:
  /// `secret` is `whsec_` and the key in base64, or any other text as the key, or empty for none. Fails with
  /// `invalid_setting`, and a message that does not quote the secret.
  [[nodiscard]] static Result<Signer> from_secret(std::string_view secret);

  /// The lines of `webhook-id`, `webhook-timestamp` and, with a key, `webhook-signature`.
  [[nodiscard]] Result<std::vector<std::string>> headers(std::string_view id, jobs::Time time,
                                                         std::string_view body) const;

 private:
  explicit Signer(std::string key) : key_(std::move(key)) {}

  std::string key_;
};

}  // namespace tidepool::webhooks
