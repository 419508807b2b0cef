#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/http/message.h"

namespace tidepool::http {

/// The end of a message that says that a token is needed.
inline constexpr std::string_view token_advice =
    "set one with --token-file, TIDEPOOL_TOKEN or token_file in the config file";

struct AccessOptions {
  /// Any one of them admits a request. An empty one admits nobody.
  std::vector<std::string> tokens;
};

/// Passes to `inner` only the requests that may use the service. With tokens, those are the ones that bear
/// one, and reads of `/healthz`, `/readyz` and `/openapi.yaml`. Without, they are those of this machine's
/// programs and of the service's own pages, and the server must listen on loopback only.
[[nodiscard]] Router guard(const AccessOptions& options, Router inner);

}  // namespace tidepool::http
