#pragma once

#include <string>
#include <vector>

#include <tidepool/pipeline/devices.h>

namespace tidepool::cli {

/// The GPUs and what they can do, for people. With none, one line that says so.
[[nodiscard]] std::string device_table(const std::vector<Device>& devices);

}  // namespace tidepool::cli
