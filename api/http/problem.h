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
inline constexpr ErrorKind too_many_transfers{"too_many_transfers", true};

inline constexpr ErrorKind file_routes_off{"file_routes_off"};
/// No file could have the path, or it names a folder where a file is needed.
inline constexpr ErrorKind invalid_path{"invalid_path"};
inline constexpr ErrorKind file_not_found{"file_not_found"};
inline constexpr ErrorKind file_exists{"file_exists"};
inline constexpr ErrorKind folder_not_empty{"folder_not_empty"};
/// The filesystem failed for a reason that has no code of its own.
inline constexpr ErrorKind file_failed{"file_failed", true};
inline constexpr ErrorKind length_required{"length_required"};
inline constexpr ErrorKind upload_too_large{"upload_too_large"};
inline constexpr ErrorKind precondition_failed{"precondition_failed"};
inline constexpr ErrorKind range_not_satisfiable{"range_not_satisfiable"};
/// The link's signature is wrong, its token is withdrawn, or it does not cover the file.
inline constexpr ErrorKind link_invalid{"link_invalid"};
inline constexpr ErrorKind link_expired{"link_expired"};
}  // namespace tidepool::errc

namespace tidepool::http {

/// The error as `application/problem+json` (RFC 9457), with the HTTP status for its code. A retryable 429 or
/// 503 has `Retry-After`.
[[nodiscard]] Response problem(const Error& error);
[[nodiscard]] Response problem(const ErrorKind& kind, std::string message);

}  // namespace tidepool::http
