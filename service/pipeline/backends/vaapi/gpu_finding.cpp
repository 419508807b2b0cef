#include "service/pipeline/backends/vaapi/gpu_finding.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "service/pipeline/plan/measurements/loaded_libraries.h"

namespace tidepool::pipeline::vaapi {
namespace {

/// The beginnings of the variables that choose a driver, a runtime or a plugin, or change how one behaves.
constexpr std::array<std::string_view, 16> driver_variables{
    "LD_LIBRARY_PATH", "LD_PRELOAD", "LIBVA_", "GST_PLUGIN_", "GST_VA_", "ONEVPL_", "VPL_",     "MFX_",
    "INTEL_",          "IGFX_",      "GFX_",   "MESA_",       "AMD_",    "RADEON_", "GALLIUM_", "VAAPI_"};

/// The file's size, modification time and path. The path follows the first tab.
std::string file_version_line(const std::string& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return fmt::format("{} {}.{}\t{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, path);
}

/// A search path is described with its folders' times, which change when a library is added to one.
std::set<std::string> driver_environment() {
  std::set<std::string> lines;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable{*entry};
    if (std::ranges::none_of(driver_variables, [&](auto start) { return variable.starts_with(start); })) {
      continue;
    }
    lines.emplace(variable);
    const std::size_t equals = variable.find('=');
    if (variable.substr(0, equals).ends_with("_PATH")) {
      std::istringstream folders{std::string{variable.substr(equals + 1)}};
      for (std::string folder; std::getline(folders, folder, ':');) {
        lines.insert(folder.starts_with('/') ? file_version_line(folder) : folder);
      }
    }
  }
  return lines;
}

/// The boot's id stands for the firmware and the kernel's parameters, which decide whether Intel's low-power
/// encoders work. The loader's cache is written anew whenever a package installs or removes a library. A
/// process with a memory limit may fail to load a library that others can.
std::string machine_conditions() {
  utsname kernel{};
  ::uname(&kernel);
  std::string boot;
  std::ifstream{"/proc/sys/kernel/random/boot_id"} >> boot;
  rlimit address_space{};
  rlimit data{};
  ::getrlimit(RLIMIT_AS, &address_space);
  ::getrlimit(RLIMIT_DATA, &data);
  return fmt::format("{} {} {}\n{}\n{} {}", &kernel.release[0], &kernel.version[0], boot,
                     file_version_line("/etc/ld.so.cache"), address_space.rlim_cur, data.rlim_cur);
}

}  // namespace

GpuFinding::GpuFinding(const VaGpu& gpu, std::string_view question)
    : key_(fmt::format("GPU finding\n{} {} {:04x}:{:04x} {} {}\n{}\n{}\n{}\n{}", gpu.node.path,
                       gpu.node.pci_address, gpu.node.vendor, gpu.node.device, gpu.driver.vendor,
                       gpu.driver.only_low_power, machine_conditions(), media_library_builds(),
                       fmt::join(driver_environment(), "\n"), question)) {}

std::optional<std::string> GpuFinding::recall() const {
  std::istringstream lines{store_.read_text(key_).value_or("")};
  std::string answer;
  if (!std::getline(lines, answer)) {
    return std::nullopt;
  }
  for (std::string line; std::getline(lines, line);) {
    if (line != file_version_line(line.substr(line.find('\t') + 1))) {
      return std::nullopt;
    }
  }
  return answer;
}

void GpuFinding::remember(const std::string& answer, std::span<const std::string> files) const {
  std::string text = answer + '\n';
  for (const std::string& file : files) {
    text += file_version_line(file) + '\n';
  }
  store_.write_text(key_, text);
}

}  // namespace tidepool::pipeline::vaapi
