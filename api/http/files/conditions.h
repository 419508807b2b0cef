#pragma once

#include <cstdint>

#include "api/http/files/media_tree.h"
#include "api/http/message.h"
#include "service/wire/times.h"

// Conditional requests and ranges, as RFC 9110 has them in its sections 13 and 14.
namespace tidepool::http {

/// Kept within the years that dates can show.
[[nodiscard]] wire::Time modified_time(const FileStatus& file);
/// These two are the values of `ETag` and `Last-Modified`.
[[nodiscard]] std::string entity_tag(const FileStatus& file);
[[nodiscard]] std::string last_modified(const FileStatus& file);

/// Whether the request is to be carried out. False means 304, and is only for GET and HEAD. `file` is empty
/// if there is none. Fails with `precondition_failed`.
[[nodiscard]] Result<bool> check_conditions(const ServerRequest& request,
                                            const std::optional<FileStatus>& file);

struct RequestedRange {
  std::uint64_t first = 0;
  std::uint64_t length = 0;
};

/// Empty for the whole file, which also answers a malformed header and a request for several ranges. Fails
/// with `range_not_satisfiable`.
[[nodiscard]] Result<std::optional<RequestedRange>> requested_range(const ServerRequest& request,
                                                                    const FileStatus& file);

}  // namespace tidepool::http
