#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pool/bytes.h>

namespace tidepool::host {

/// The folders of this process's cgroups that may limit its memory, v1 and v2, each with all that it is
/// nested in. `root` stands for `/`.
[[nodiscard]] std::vector<std::filesystem::path> memory_cgroups(const std::filesystem::path& root = "/");

/// The least room that any of them has left, with its file cache counted as room. Empty when none has a
/// limit.
[[nodiscard]] std::optional<Bytes> cgroup_room(const std::vector<std::filesystem::path>& cgroups);

/// The same as `memory_cgroups`, for the memory of devices, which Linux limits from 6.14.
[[nodiscard]] std::vector<std::filesystem::path> device_cgroups(const std::filesystem::path& root = "/");

/// The least room that any of them has left in a region such as `drm/0000:03:00.0/vram0`. Empty when none has
/// a limit for it.
[[nodiscard]] std::optional<Bytes> cgroup_device_room(const std::vector<std::filesystem::path>& cgroups,
                                                      const std::string& region);

/// The same as `memory_cgroups`, for processor time.
[[nodiscard]] std::vector<std::filesystem::path> cpu_cgroups(const std::filesystem::path& root = "/");

/// How many CPUs the tightest of their quotas keeps busy, rounded up. Empty when none has a quota.
[[nodiscard]] std::optional<std::uint32_t> cgroup_cpus(const std::vector<std::filesystem::path>& cgroups);

}  // namespace tidepool::host
