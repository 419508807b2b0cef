#pragma once

#include <string>
#include <vector>

#include <tidepool/pipeline/devices.h>

namespace tidepool::cli {

/// Describes the GPUs and what they can do, as text for people. If there are none, one line says so.
[[nodiscard]] std::string device_table(const std::vector<Device>& devices);

}  // namespace tidepool::cli
