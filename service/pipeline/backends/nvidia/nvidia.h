#pragma once

#include <string>
#include <vector>

#include "pool/backends/nvdec/capability_probe.h"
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
  cuda::NvidiaGpu gpu;
  nvdec::NvdecProbe probe;
};

/// Plans for a GPU whose capabilities are known already. It calls no driver.
[[nodiscard]] Result<VideoChain> chain_on(const VideoRequest& request, const ProbedGpu& gpu);

/// Empty if the machine has no NVIDIA GPU.
[[nodiscard]] Result<std::vector<Device>> devices();

inline constexpr const char* decoder_factory = "leannvdec";

/// The size rounded up to whole coding blocks, as NVDEC's parser reports it.
[[nodiscard]] nvdec::Size coded_size(const VideoTrack& source);

/// What the driver and NVDEC hold, on the GPU and on the host, for a stream that is downloaded at `output`.
[[nodiscard]] std::vector<StageOverhead> decoder_overheads(const VideoTrack& source, nvdec::Size output,
                                                           const Domain& gpu, const nvdec::NvdecProbe& probe);

/// Whether the job would end sooner if the GPU decoded. `halved` says that the GPU would halve the pictures.
/// A pure function.
[[nodiscard]] bool is_faster(const VideoRequest& request, bool halved);

}  // namespace tidepool::pipeline::nvidia
