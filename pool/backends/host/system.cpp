#include "pool/backends/host/system.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>

#include <sched.h>
#include <unistd.h>

#include "pool/backends/host/cgroup.h"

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

Bytes available_on_machine() {
  if (const auto available = read_kib("/proc/meminfo", "MemAvailable:")) {
    return *available;
  }
  return Bytes{static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE))} *
         static_cast<std::uint64_t>(::sysconf(_SC_AVPHYS_PAGES));
}

}  // namespace

Bytes available_memory() {
  return std::min(available_on_machine(), cgroup_available().value_or(Bytes::overflow()));
}

Bytes resident_memory() {
  const auto field = [](std::string_view key) {
    return read_kib("/proc/self/status", key).value_or(Bytes{});
  };
  return field("RssAnon:") + field("RssFile:");
}

std::optional<Bytes> proportional_memory() {
  const auto field = [](std::string_view key) { return read_kib("/proc/self/smaps_rollup", key); };
  const auto anonymous = field("Pss_Anon:");
  return anonymous ? std::optional{*anonymous + field("Pss_File:").value_or(Bytes{})} : std::nullopt;
}

std::optional<Bytes> peak_resident_memory() { return read_kib("/proc/self/status", "VmHWM:"); }

Bytes swapped_memory() { return read_kib("/proc/self/status", "VmSwap:").value_or(Bytes{}); }

std::optional<Bytes> private_memory() { return read_kib("/proc/self/status", "VmData:"); }

Bytes locked_memory() { return read_kib("/proc/self/status", "VmLck:").value_or(Bytes{}); }

bool huge_pages_everywhere() {
  std::string first_choice;
  std::ifstream{"/sys/kernel/mm/transparent_hugepage/enabled"} >> first_choice;
  return first_choice == "[always]";
}

std::chrono::nanoseconds processor_time() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

std::uint32_t usable_cpus() {
  cpu_set_t cpus;
  const std::uint32_t allowed =
      ::sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : online_cpus();
  return std::min(allowed, cgroup_cpus().value_or(allowed));
}

std::uint32_t online_cpus() {
  return static_cast<std::uint32_t>(std::max(1L, ::sysconf(_SC_NPROCESSORS_ONLN)));
}

}  // namespace tidepool::host
