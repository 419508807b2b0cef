#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pool/bytes.h>

namespace tidepool::host {

/// The folders of this process's v1 and v2 memory cgroups, and of their ancestors. Paths are under `root`.
[[nodiscard]] std::vector<std::filesystem::path> memory_cgroups(const std::filesystem::path& root = "/");

/// The least memory that any of the cgroups has available, counting file cache as available. Empty if none
/// has a limit.
[[nodiscard]] std::optional<Bytes> cgroup_available(const std::vector<std::filesystem::path>& cgroups);

/// Like `memory_cgroups`, for the dmem controller, which limits device memory from Linux 6.14 on.
[[nodiscard]] std::vector<std::filesystem::path> device_cgroups(const std::filesystem::path& root = "/");

/// The least memory that any of the cgroups has available in a region such as `drm/0000:03:00.0/vram0`. Empty
/// if none has a limit for it.
[[nodiscard]] std::optional<Bytes> cgroup_device_available(const std::vector<std::filesystem::path>& cgroups,
                                                           const std::string& region);

/// Like `memory_cgroups`, for the CPU controller.
[[nodiscard]] std::vector<std::filesystem::path> cpu_cgroups(const std::filesystem::path& root = "/");

/// The smallest CPU quota of the cgroups, rounded up to whole CPUs. Empty if none has a quota.
[[nodiscard]] std::optional<std::uint32_t> cgroup_cpus(const std::vector<std::filesystem::path>& cgroups);

}  // namespace tidepool::host
