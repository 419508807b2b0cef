#include "pool/backends/host/pressure.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

#include "pool/backends/host/cgroup.h"

namespace tidepool::host {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// The threshold for the ten-second average. That decays slowly, which keeps pools from growing back at once.
constexpr long stalled_percent = 5;

std::vector<fs::path> pressure_files() {
  std::vector<fs::path> files{"/proc/pressure/memory"};
  if (const char* chosen = ::secure_getenv("MEMORY_PRESSURE_WATCH"); chosen != nullptr && *chosen != '\0') {
    files = {chosen};
  } else {
    for (const fs::path& cgroup : memory_cgroups()) {
      files.push_back(cgroup / "memory.pressure");
    }
  }
  std::error_code ignored;
  std::erase_if(files, [&](const fs::path& file) { return !fs::is_regular_file(file, ignored); });
  return files;
}

/// Reads `some avg10=12.34 ...`.
bool shows_stalls(const fs::path& path) {
  constexpr std::string_view start = "some avg10=";
  std::ifstream file{path};
  std::string line;
  return std::getline(file, line) && line.starts_with(start) &&
         std::strtol(line.c_str() + start.size(), nullptr, 10) >= stalled_percent;
}

}  // namespace

bool PressureGauge::high() {
  const auto now = std::chrono::steady_clock::now();
  if (!read_at_) {
    files_ = pressure_files();
  }
  if (!read_at_ || now - *read_at_ >= 500ms) {
    read_at_ = now;
    high_ = std::ranges::any_of(files_, shows_stalls);
  }
  return high_;
}

}  // namespace tidepool::host
