#include "pool/backends/host/cgroup.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>

namespace tidepool::host {
namespace {

namespace fs = std::filesystem;

// Version 1 writes "no limit" as a number just below 2^63.
constexpr Bytes unlimited{std::uint64_t{1} << 62U};

bool lists(const std::string& names, const std::string& controller) {
  return ("," + names + ",").find("," + controller + ",") != std::string::npos;
}

/// mountinfo writes a space as `\040`.
std::string unescaped(std::string text) {
  for (std::size_t at = text.find('\\'); at != std::string::npos && at + 4 <= text.size();
       at = text.find('\\', at + 1)) {
    text.replace(at, 4, 1, static_cast<char>(std::strtol(text.substr(at + 1, 3).c_str(), nullptr, 8)));
  }
  return text;
}

/// This process's cgroup in the unified hierarchy, or in the version 1 hierarchy that has the controller.
std::optional<fs::path> membership(const fs::path& root, bool unified, const std::string& controller) {
  std::ifstream file{root / "proc/self/cgroup"};
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    if (unified ? controllers.empty() : lists(controllers, controller)) {
      return path;
    }
  }
  return std::nullopt;
}

std::optional<Bytes> number_in(const fs::path& file) {
  std::uint64_t number = 0;
  return std::ifstream{file} >> number ? std::optional{Bytes{number}} : std::nullopt;
}

/// The dmem controller's files have a line for each region: its name, and then a number of bytes or `max`.
std::optional<Bytes> region_bytes(const fs::path& path, const std::string& region) {
  std::ifstream file{path};
  for (std::string name, value; file >> name >> value;) {
    if (name == region) {
      return parse_bytes(value);
    }
  }
  return std::nullopt;
}

Bytes file_cache(const fs::path& cgroup, const std::string& prefix) {
  std::ifstream file{cgroup / "memory.stat"};
  Bytes cache;
  std::uint64_t number = 0;
  for (std::string key; file >> key >> number;) {
    cache += key == prefix + "inactive_file" || key == prefix + "active_file" ? Bytes{number} : Bytes{};
  }
  return cache;
}

std::vector<fs::path> cgroups_of(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream mounts{root / "proc/self/mountinfo"};
  for (std::string line; std::getline(mounts, line);) {
    // The fields are ID, parent, device, root, mount point, options, any tags, "-", type, source and options.
    std::istringstream text{line};
    const std::vector<std::string> words{std::istream_iterator<std::string>{text}, {}};
    constexpr std::size_t fewest_words = 10;
    const std::string type = words.size() < fewest_words ? "" : words[words.size() - 3];
    const bool relevant = type == "cgroup2" || (type == "cgroup" && lists(words.back(), controller));
    const auto place = relevant ? membership(root, type == "cgroup2", controller) : std::nullopt;
    if (!place) {
      continue;
    }
    // A container's mount shows only a part of the hierarchy.
    folders.push_back(root / fs::path{unescaped(words[4])}.relative_path());
    for (const fs::path& step : place->lexically_relative(unescaped(words[3]))) {
      if (step == ".." || step == ".") {
        break;
      }
      folders.push_back(folders.back() / step);
    }
  }
  return folders;
}

/// With no quota, version 2 writes `max` and version 1 writes -1.
std::optional<std::int64_t> quota_in_cpus(const fs::path& cgroup) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  const bool read = std::ifstream{cgroup / "cpu.max"} >> quota >> period ||
                    (std::ifstream{cgroup / "cpu.cfs_quota_us"} >> quota &&
                     std::ifstream{cgroup / "cpu.cfs_period_us"} >> period);
  return read && quota > 0 && period > 0 ? std::optional{(quota - 1) / period + 1} : std::nullopt;
}

}  // namespace

std::vector<fs::path> memory_cgroups(const fs::path& root) { return cgroups_of(root, "memory"); }

std::optional<std::uint32_t> cgroup_cpus(const fs::path& root) {
  std::optional<std::uint32_t> least;
  for (const fs::path& cgroup : cgroups_of(root, "cpu")) {
    if (const auto cpus = quota_in_cpus(cgroup)) {
      least = static_cast<std::uint32_t>(std::min<std::int64_t>(*cpus, least.value_or(UINT32_MAX)));
    }
  }
  return least;
}

std::optional<Bytes> cgroup_available(const fs::path& root) {
  std::optional<Bytes> least;
  for (const fs::path& cgroup : memory_cgroups(root)) {
    const auto consider = [&](const char* limit_file, const char* usage_file, const char* stat_prefix) {
      if (const auto limit = number_in(cgroup / limit_file); limit && *limit < unlimited) {
        const Bytes used = number_in(cgroup / usage_file).value_or(Bytes{}) - file_cache(cgroup, stat_prefix);
        least = std::min(least.value_or(unlimited), *limit - used);
      }
    };
    consider("memory.max", "memory.current", "");
    consider("memory.high", "memory.current", "");
    consider("memory.limit_in_bytes", "memory.usage_in_bytes", "total_");
  }
  return least;
}

std::optional<Bytes> cgroup_device_available(const fs::path& root, const std::string& region) {
  std::optional<Bytes> least;
  for (const fs::path& cgroup : cgroups_of(root, "dmem")) {
    if (const auto limit = region_bytes(cgroup / "dmem.max", region)) {
      const Bytes used = region_bytes(cgroup / "dmem.current", region).value_or(Bytes{});
      least = std::min(least.value_or(unlimited), *limit - used);
    }
  }
  return least;
}

}  // namespace tidepool::host
