#pragma once

#include <chrono>

namespace tidepool::jobs {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

[[nodiscard]] inline Time now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

}  // namespace tidepool::jobs
