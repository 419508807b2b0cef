#pragma once

#include <chrono>

#include "service/wire/times.h"

namespace tidepool::jobs {

using wire::Time;

[[nodiscard]] inline Time now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

}  // namespace tidepool::jobs
