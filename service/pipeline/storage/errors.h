#pragma once

#include <string_view>

#include <tidepool/pipeline/errors.h>

namespace tidepool::errc {
inline constexpr ErrorKind path_outside_media_root{"path_outside_media_root"};
/// On every try, the server could not be reached, stopped responding or reported an internal error.
inline constexpr ErrorKind remote_unavailable{"remote_unavailable", true};
}  // namespace tidepool::errc

namespace tidepool::pipeline {
/// The end of the first sentence of an `output_exists` message. The command line gives advice of its own
/// instead.
inline constexpr std::string_view existing_output_advice =
    "already exists; give the overwrite option, or choose another name";
}  // namespace tidepool::pipeline

namespace tidepool::warning {
/// The outputs are published, but a bucket would not delete files that are no longer needed.
inline constexpr const char* cleanup_failed = "cleanup_failed";
}  // namespace tidepool::warning
