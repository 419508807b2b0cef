#include <algorithm>

#include "pool/backends/drm/render_node.h"
#include "pool/backends/host/cgroup.h"

namespace tidepool::drm {

std::optional<Bytes> available_memory(const RenderNode& node, const std::filesystem::path& root) {
  const std::optional<VideoMemory> memory = video_memory(node.path);
  if (!memory) {
    return std::nullopt;
  }
  const std::string region = "drm/" + node.pci_address + "/" + memory->cgroup_region;
  const Bytes allowed = host::cgroup_device_available(root, region).value_or(memory->free);
  return std::min(memory->free, allowed) + memory->free_on_host;
}

}  // namespace tidepool::drm
