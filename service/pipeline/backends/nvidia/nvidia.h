#pragma once

#include <string>
#include <vector>

#include "pool/backends/nvdec/survey.h"
#include "service/pipeline/backends/gpu_backend.h"

// The nvidia engine decodes with NVDEC, and filters and encodes on the CPU.

namespace tidepool::pipeline::nvidia {

/// Plans for the GPU that `device` names. With no name, it takes the GPU with the most free memory among
/// those that can decode the stream. It makes a CUDA context only if the GPU has never been probed and the
/// job is otherwise acceptable.
[[nodiscard]] Result<VideoChain> chain_for(const VideoRequest& request, const std::string& device);

/// The same for a job that could also run in software. It refuses the job, without loading the driver, unless
/// the GPU is clearly faster. It also refuses when the GPU has no room for the job now.
[[nodiscard]] Result<VideoChain> chain_if_faster(const VideoRequest& request);

struct ProbedGpu {
  cuda::Gpu gpu;
  nvdec::Survey probe;
};

/// Plans for a GPU whose capabilities are known already. It calls no driver.
[[nodiscard]] Result<VideoChain> chain_on(const VideoRequest& request, const ProbedGpu& gpu);

/// Empty if the machine has no NVIDIA GPU.
[[nodiscard]] Result<std::vector<Device>> devices();

}  // namespace tidepool::pipeline::nvidia
