#pragma once

#include <tidepool/pool/error.h>

namespace tidepool::errc {
/// A flag, a line of the configuration file or a change of the budget is wrong.
inline constexpr ErrorKind invalid_setting{"invalid_setting"};
}  // namespace tidepool::errc
