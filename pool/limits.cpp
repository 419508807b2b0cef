#include <algorithm>
#include <vector>

#include <tidepool/pool/limits.h>

#include "pool/backends/cuda/inventory.h"
#include "pool/backends/drm/render_node.h"
#include "pool/backends/host/system.h"

namespace tidepool {
namespace {

/// The memory available on each GPU that this build can use, except GPUs that only host memory limits.
std::vector<Bytes> gpu_sizes() {
  std::vector<Bytes> sizes;
  for (const drm::RenderNode& node : drm::render_nodes()) {
    if (const auto available = drm::available_memory(node)) {
      sizes.push_back(*available);
    }
  }
  for (const cuda::NvidiaGpu& gpu : cuda::installed_gpus()) {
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
