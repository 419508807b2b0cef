#pragma once

#include <tidepool/pipeline/errors.h>

namespace tidepool::errc {
inline constexpr ErrorKind path_outside_media_root{"path_outside_media_root"};
}  // namespace tidepool::errc
