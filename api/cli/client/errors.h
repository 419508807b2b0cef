#pragma once

#include <tidepool/pool/error.h>

namespace tidepool::errc {
/// No reply came, or a proxy gave one in the service's place.
inline constexpr ErrorKind service_unreachable{"service_unreachable", true};
/// What answered is not a Tidepool service.
inline constexpr ErrorKind unexpected_reply{"unexpected_reply"};
/// A signal ended a transfer, or the wait for a job. The job itself continues.
inline constexpr ErrorKind interrupted{"interrupted", true};
}  // namespace tidepool::errc
