#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pool/bytes.h>

namespace tidepool::host {

/// The folders of this process's v1 and v2 memory cgroups, and of their ancestors. Paths are under `root`.
[[nodiscard]] std::vector<std::filesystem::path> memory_cgroups(const std::filesystem::path& root = "/");

/// The least memory that any of those cgroups has available, counting file cache as available. Empty if none
/// has a limit.
[[nodiscard]] std::optional<Bytes> cgroup_available(const std::filesystem::path& root = "/");

/// The same for a region such as `drm/0000:03:00.0/vram0`, under the dmem controller, which limits device
/// memory from Linux 6.14 on.
[[nodiscard]] std::optional<Bytes> cgroup_device_available(const std::filesystem::path& root,
                                                           const std::string& region);

/// The smallest quota of this process's CPU cgroups, rounded up to whole CPUs. Empty if none has a quota.
[[nodiscard]] std::optional<std::uint32_t> cgroup_cpus(const std::filesystem::path& root = "/");

}  // namespace tidepool::host
