#pragma once

#include <tidepool/pool/error.h>

#include "api/http/message.h"

namespace tidepool::errc {
inline constexpr ErrorKind bad_request{"bad_request"};
/// The port is in use, or the process may not bind it.
inline constexpr ErrorKind listen_failed{"listen_failed", true};
inline constexpr ErrorKind unauthorized{"unauthorized"};
/// A service without a token was reached through a proxy, or by a host name other than loopback.
inline constexpr ErrorKind forbidden_host{"forbidden_host"};
inline constexpr ErrorKind forbidden_origin{"forbidden_origin"};
/// A service without a token was called by a user other than its own or root.
inline constexpr ErrorKind forbidden_user{"forbidden_user"};
inline constexpr ErrorKind not_found{"not_found"};
inline constexpr ErrorKind method_not_allowed{"method_not_allowed"};
inline constexpr ErrorKind request_timeout{"request_timeout", true};
inline constexpr ErrorKind body_too_large{"body_too_large"};
inline constexpr ErrorKind headers_too_large{"headers_too_large"};
inline constexpr ErrorKind too_many_connections{"too_many_connections", true};
inline constexpr ErrorKind too_many_streams{"too_many_streams", true};
/// Too many requests are queued for the same executor, or too many lists are being sent.
inline constexpr ErrorKind server_busy{"server_busy", true};
}  // namespace tidepool::errc

namespace tidepool::http {

/// The error as `application/problem+json` (RFC 9457), with the HTTP status for its code. A retryable 429 or
/// 503 has `Retry-After`.
[[nodiscard]] Response problem(const Error& error);
[[nodiscard]] Response problem(const ErrorKind& kind, std::string message);

}  // namespace tidepool::http
