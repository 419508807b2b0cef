#pragma once

#include <string>
#include <vector>

#include "pool/backends/nvdec/survey.h"
#include "service/pipeline/backends/gpu_family.h"

/// Decodes on an NVIDIA GPU, and encodes on the CPU.
namespace tidepool::pipeline::nvidia {

[[nodiscard]] const GpuFamily& family();

/// On the GPU that `device` names or, if that is empty, on the one with the most memory free of those that
/// decode the stream. It makes a context only for a GPU's first survey, and only when nothing else is in the
/// way.
[[nodiscard]] Result<VideoDesign> design(const VideoRequest& request, const std::string& device);

/// The same for a job that would do as well in software. It is refused, before any driver is loaded, where
/// that is faster; and where the GPU has no room for it now.
[[nodiscard]] Result<VideoDesign> design_if_faster(const VideoRequest& request);

/// A pure function: on a GPU of which the survey is known.
[[nodiscard]] Result<VideoDesign> design_on(const VideoRequest& request, const cuda::Gpu& gpu,
                                            const nvdec::Survey& survey);

/// Empty where the machine has no NVIDIA GPU.
[[nodiscard]] Result<std::vector<Device>> devices();

}  // namespace tidepool::pipeline::nvidia
