#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <vector>

namespace tidepool::host {

/// Whether tasks are stalling for memory, by the kernel's pressure stall information for the machine and for
/// this process's cgroups. `MEMORY_PRESSURE_WATCH` names one file to read instead; `/dev/null` turns it off.
/// It touches no file until it is asked. Not thread-safe.
class PressureGauge {
 public:
  /// The answer may be half a second old.
  [[nodiscard]] bool high();

 private:
  std::vector<std::filesystem::path> files_;
  std::optional<std::chrono::steady_clock::time_point> read_at_;
  bool high_ = false;
};

}  // namespace tidepool::host
