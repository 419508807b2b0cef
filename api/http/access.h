#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pool/error.h>

#include "api/http/message.h"

namespace tidepool::http {

/// Ends any message that tells the user to configure a token.
inline constexpr std::string_view token_advice =
    "set one with --token-file, TIDEPOOL_TOKEN or token_file in the config file";

inline constexpr std::string_view signed_link_prefix = "/v1/links/";

/// Empty if the request has none.
[[nodiscard]] std::string bearer_token(const ServerRequest& request);

/// A request that was denied. It holds none of the request's text, which may contain a token.
struct Denial {
  Error error;
  std::string client;
  /// The number of denials since the last report, including this one.
  std::size_t count = 1;
};

struct AccessOptions {
  /// A request that has any one of these is allowed. An empty token matches nothing.
  std::vector<std::string> tokens;
  /// Called on the router's thread, at most once per `denial_interval`, so that unauthorized clients cannot
  /// flood the log.
  std::function<void(const Denial&)> on_denial;
  std::chrono::milliseconds denial_interval = std::chrono::seconds{1};
  std::function<std::chrono::steady_clock::time_point()> clock = std::chrono::steady_clock::now;
};

/// Wraps `inner` so that it sees only authorized requests. With tokens, a request must carry one of them.
/// Without tokens, it must come from the service's own user or root, sent by a program or by the service's
/// own pages, and the server must listen on loopback only. Anyone may read `/healthz`, `/readyz`,
/// `/openapi.yaml` and the dashboard's files. Reading a signed link needs no token and suits any origin, but
/// a service without tokens still answers only its own user and root.
[[nodiscard]] Router guard(const AccessOptions& options, Router inner);

}  // namespace tidepool::http
