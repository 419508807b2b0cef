#pragma once

#include <string_view>

namespace tidepool::pipeline {

/// Whether a subtitle cue contains a GPS position. Drones and dashboard cameras log one every second.
[[nodiscard]] bool contains_gps_position(std::string_view cue);

}  // namespace tidepool::pipeline
