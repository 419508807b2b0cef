#include <algorithm>
#include <vector>

#include <tidepool/pool/limits.h>

#include "pool/backends/cuda/inventory.h"
#include "pool/backends/drm/available.h"
#include "pool/backends/host/system.h"

namespace tidepool {
namespace {

/// What there is to have on each GPU that this build can use, and that has a limit besides the host's memory.
std::vector<Bytes> gpu_sizes() {
  std::vector<Bytes> sizes;
  for (const drm::RenderNode& node : drm::render_nodes()) {
    if (const auto available = drm::available_memory(node)) {
      sizes.push_back(*available);
    }
  }
  for (const cuda::Gpu& gpu : cuda::installed_gpus()) {
    if (!gpu.integrated && gpu.memory > Bytes{}) {
      sizes.push_back(gpu.memory);
    }
  }
  return sizes;
}

Bytes share_of(Bytes memory) { return memory / 5 * 4; }

}  // namespace

Limits Limits::automatic() {
  const Bytes host = host::available_memory();
  const std::vector<Bytes> gpus = gpu_sizes();
  return {share_of(host), share_of(gpus.empty() ? host : std::ranges::min(gpus))};
}

}  // namespace tidepool
