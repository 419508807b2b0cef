#include "pool/backends/drm/usage.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <set>
#include <string_view>

#include <sys/stat.h>

#include "pool/text.h"

namespace tidepool::drm {
namespace {

namespace fs = std::filesystem;

/// The keys that give a region's size, best first.
constexpr std::array<std::string_view, 3> size_keys{"drm-total-", "drm-resident-", "drm-memory-"};

/// amdgpu lists these among its regions, although they are on the chip or are registers, and take no memory.
constexpr std::array<std::string_view, 5> on_chip_regions{"gds", "gws", "oa", "doorbell", "mmioremap"};

/// One open DRM file. Descriptors that were duplicated or inherited lead to the same client.
struct DrmClient {
  std::string id;
  /// Sizes are keyed by region, and then by the position of their key in `size_keys`.
  std::map<std::string, std::map<std::size_t, Bytes>> regions;
};

DrmClient read_client(const fs::path& fdinfo) {
  DrmClient client;
  std::ifstream file{fdinfo};
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(':');
    // The xe driver's cycle counters have the same prefix as a region's total.
    if (colon == std::string::npos || line.starts_with("drm-total-cycles-")) {
      continue;
    }
    const std::string_view key = std::string_view{line}.substr(0, colon);
    const std::string_view value = trimmed(std::string_view{line}.substr(colon + 1));
    if (key == "drm-client-id") {
      client.id = value;
    }
    for (std::size_t rank = 0; rank < size_keys.size(); ++rank) {
      if (const auto size = key.starts_with(size_keys[rank]) ? parse_bytes(value) : std::nullopt) {
        client.regions[std::string{key.substr(size_keys[rank].size())}][rank] = *size;
      }
    }
  }
  std::erase_if(client.regions,
                [](const auto& region) { return std::ranges::count(on_chip_regions, region.first) > 0; });
  return client;
}

/// Device numbers are compared, because a container may have another path and inode for the same device.
bool leads_to(const fs::path& descriptor, const struct stat& node) {
  struct stat file{};
  return ::stat(descriptor.c_str(), &file) == 0 && S_ISCHR(file.st_mode) && file.st_rdev == node.st_rdev;
}

}  // namespace

std::optional<Bytes> observed_usage(const std::string& render_node, const fs::path& process) {
  struct stat node{};
  if (::stat(render_node.c_str(), &node) != 0 || !S_ISCHR(node.st_mode)) {
    return std::nullopt;
  }
  std::optional<Bytes> total;
  std::set<std::string> counted;
  std::error_code error;
  for (fs::directory_iterator descriptor{process / "fd", error}; !error && descriptor != end(descriptor);
       descriptor.increment(error)) {
    if (!leads_to(descriptor->path(), node)) {
      continue;
    }
    const DrmClient client = read_client(process / "fdinfo" / descriptor->path().filename());
    if (client.id.empty() || counted.insert(client.id).second) {
      for (const auto& [region, sizes] : client.regions) {
        total = total.value_or(Bytes{}) + sizes.begin()->second;
      }
    }
  }
  return error ? std::nullopt : total;
}

}  // namespace tidepool::drm
