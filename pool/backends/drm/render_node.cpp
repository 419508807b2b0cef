#include "pool/backends/drm/render_node.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include <fcntl.h>
#include <i915_drm.h>
#include <sys/ioctl.h>
#include <xf86drm.h>

#include "pool/unique_fd.h"

namespace tidepool::drm {
namespace {

constexpr int most_devices = 64;

// Driver-specific ioctls share their numbers, so the driver must be known before one is sent.
bool is_i915(int fd) {
  std::array<char, 16> name{};
  drm_version version{};
  version.name = name.data();
  version.name_len = name.size() - 1;
  return ::ioctl(fd, DRM_IOCTL_VERSION, &version) == 0 && std::strcmp(name.data(), "i915") == 0;
}

std::optional<Bytes> query_local_memory(int fd) {
  drm_i915_query_item item{};
  item.query_id = DRM_I915_QUERY_MEMORY_REGIONS;
  drm_i915_query query{};
  query.num_items = 1;
  query.items_ptr = reinterpret_cast<std::uintptr_t>(&item);
  const auto ask = [&] { return ::ioctl(fd, DRM_IOCTL_I915_QUERY, &query) == 0 && item.length > 0; };

  if (!ask()) {  // The first call gives the size of the answer.
    return std::nullopt;
  }
  std::vector<std::uint64_t> answer(item.length / sizeof(std::uint64_t) + 1);
  item.data_ptr = reinterpret_cast<std::uintptr_t>(answer.data());
  if (!ask()) {
    return std::nullopt;
  }
  const auto* list = reinterpret_cast<const drm_i915_query_memory_regions*>(answer.data());
  for (std::uint32_t i = 0; i < list->num_regions; ++i) {
    if (list->regions[i].region.memory_class == I915_MEMORY_CLASS_DEVICE) {
      return Bytes{list->regions[i].probed_size};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<RenderNode> render_nodes() {
  struct Devices {
    std::array<drmDevicePtr, most_devices> all{};
    int count = std::clamp(drmGetDevices2(0, all.data(), most_devices), 0, most_devices);
    ~Devices() { drmFreeDevices(all.data(), count); }
  } const devices;
  std::vector<RenderNode> nodes;
  for (const drmDevice* device : std::span{devices.all}.first(devices.count)) {
    if ((device->available_nodes & (1 << DRM_NODE_RENDER)) != 0) {
      RenderNode& node = nodes.emplace_back(RenderNode{device->nodes[DRM_NODE_RENDER]});
      if (device->bustype == DRM_BUS_PCI) {
        node.vendor = device->deviceinfo.pci->vendor_id;
        node.device = device->deviceinfo.pci->device_id;
      }
    }
  }
  std::ranges::sort(nodes, {}, &RenderNode::path);
  return nodes;
}

std::optional<Bytes> local_memory(const std::string& render_node) {
  const UniqueFd node{::open(render_node.c_str(), O_RDWR | O_CLOEXEC)};
  return node && is_i915(node.get()) ? query_local_memory(node.get()) : std::nullopt;
}

}  // namespace tidepool::drm
