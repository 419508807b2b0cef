// What a build without the CUDA back end says of NVIDIA GPUs.
#include "pool/backends/cuda/inventory.h"
#include "pool/backends/nvdec/survey.h"

namespace tidepool {

std::vector<cuda::Gpu> cuda::installed_gpus() { return {}; }

bool nvdec::is_surveyed(const std::string& /*uuid*/) { return false; }

}  // namespace tidepool
