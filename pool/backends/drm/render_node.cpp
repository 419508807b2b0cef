#include "pool/backends/drm/render_node.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <xf86drm.h>

namespace tidepool::drm {
namespace {

constexpr int most_devices = 64;

}  // namespace

std::vector<RenderNode> render_nodes() {
  struct DrmDeviceList {
    std::array<drmDevicePtr, most_devices> all{};
    int count = std::clamp(drmGetDevices2(0, all.data(), most_devices), 0, most_devices);
    ~DrmDeviceList() { drmFreeDevices(all.data(), count); }
  } const devices;
  std::vector<RenderNode> nodes;
  for (const drmDevice* device : std::span{devices.all}.first(devices.count)) {
    if ((device->available_nodes & (1 << DRM_NODE_RENDER)) != 0) {
      RenderNode& node = nodes.emplace_back(RenderNode{device->nodes[DRM_NODE_RENDER]});
      if (device->bustype == DRM_BUS_PCI) {
        node.vendor = device->deviceinfo.pci->vendor_id;
        node.device = device->deviceinfo.pci->device_id;
        const drmPciBusInfo& bus = *device->businfo.pci;
        node.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.{}", bus.domain, bus.bus, bus.dev, bus.func);
      }
    }
  }
  std::ranges::sort(nodes, {}, &RenderNode::path);
  return nodes;
}

}  // namespace tidepool::drm
