#pragma once

#include "service/pipeline/storage/errors.h"

namespace tidepool::errc {
/// A server cannot be used, and trying again would not help. `as_job_error` replaces this code.
inline constexpr ErrorKind remote_refused{"remote_refused"};
}  // namespace tidepool::errc

namespace tidepool::remote {

/// For a reply that is not a success. `code` is the server's own error code, if there is one.
[[nodiscard]] Error refusal(long status, std::string_view code = {});
/// Puts `lead`, which names the input or the output, before a cause. `if_refused` replaces `remote_refused`.
[[nodiscard]] Error as_job_error(Error cause, const ErrorKind& if_refused, const std::string& lead,
                                 std::string field);

}  // namespace tidepool::remote
