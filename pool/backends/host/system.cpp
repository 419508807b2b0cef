#include "pool/backends/host/system.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include <sched.h>
#include <unistd.h>

namespace tidepool::host {
namespace {

/// Reads a line of the form `Key:   123 kB`.
std::optional<Bytes> read_kib(const char* path, std::string_view key) {
  std::ifstream file{path};
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) {
      return kib(std::strtoull(line.c_str() + key.size(), nullptr, 10));
    }
  }
  return std::nullopt;
}

}  // namespace

Bytes available_memory() {
  if (const auto available = read_kib("/proc/meminfo", "MemAvailable:")) {
    return *available;
  }
  return Bytes{static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE))} *
         static_cast<std::uint64_t>(::sysconf(_SC_AVPHYS_PAGES));
}

std::optional<Bytes> peak_resident_memory() { return read_kib("/proc/self/status", "VmHWM:"); }

std::uint32_t usable_cpus() {
  cpu_set_t cpus;
  if (::sched_getaffinity(0, sizeof cpus, &cpus) == 0) {
    return CPU_COUNT(&cpus);
  }
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace tidepool::host
