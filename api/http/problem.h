#pragma once

#include <tidepool/pool/error.h>

#include "api/http/message.h"

namespace tidepool::errc {
inline constexpr ErrorKind bad_request{"bad_request"};
inline constexpr ErrorKind forbidden_origin{"forbidden_origin"};
inline constexpr ErrorKind not_found{"not_found"};
inline constexpr ErrorKind method_not_allowed{"method_not_allowed"};
inline constexpr ErrorKind request_timeout{"request_timeout", true};
inline constexpr ErrorKind body_too_large{"body_too_large"};
inline constexpr ErrorKind headers_too_large{"headers_too_large"};
}  // namespace tidepool::errc

namespace tidepool::http {

/// The error as `application/problem+json` (RFC 9457), under the status that its code has.
[[nodiscard]] Response problem(const Error& error);
[[nodiscard]] Response problem(const ErrorKind& kind, std::string message);

}  // namespace tidepool::http
