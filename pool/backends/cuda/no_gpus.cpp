// A build without the CUDA back end uses these definitions, which report no NVIDIA GPUs.
#include "pool/backends/cuda/inventory.h"
#include "pool/backends/nvdec/capability_probe.h"

namespace tidepool {

std::vector<cuda::NvidiaGpu> cuda::installed_gpus() { return {}; }

bool nvdec::has_cached_probe(const std::string& /*uuid*/) { return false; }

}  // namespace tidepool
