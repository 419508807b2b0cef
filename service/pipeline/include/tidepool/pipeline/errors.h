#pragma once

#include <string>

#include <tidepool/pool/error.h>

namespace tidepool {

namespace errc {
/// A value is missing, out of range, or at odds with another.
inline constexpr ErrorKind invalid_job{"invalid_job"};
inline constexpr ErrorKind input_not_found{"input_not_found"};
/// Not a regular file, or not readable.
inline constexpr ErrorKind input_unreadable{"input_unreadable"};
inline constexpr ErrorKind input_not_media{"input_not_media"};
/// Media, but of a codec or a size that cannot be decoded here.
inline constexpr ErrorKind input_unsupported{"input_unsupported"};
inline constexpr ErrorKind input_corrupt{"input_corrupt"};
/// The media ends well short of what its header promises.
inline constexpr ErrorKind input_truncated{"input_truncated"};
inline constexpr ErrorKind output_exists{"output_exists"};
inline constexpr ErrorKind output_unwritable{"output_unwritable"};
inline constexpr ErrorKind disk_full{"disk_full", true};
/// The file that was written did not pass its check, and was not published.
inline constexpr ErrorKind output_incomplete{"output_incomplete"};
inline constexpr ErrorKind transcode_failed{"transcode_failed"};

/// No frame moved for the stall timeout.
inline constexpr ErrorKind stalled{"stalled", true};
}  // namespace errc

/// Something that the user should know about a job that went ahead. Codes are stable; messages are not.
struct Warning {
  std::string code;
  std::string message;

  bool operator==(const Warning&) const = default;
};

}  // namespace tidepool
