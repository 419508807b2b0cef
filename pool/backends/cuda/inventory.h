#pragma once

#include <string_view>
#include <vector>

#include "pool/backends/cuda/gpu.h"

namespace tidepool::cuda {

/// Lists the machine's NVIDIA GPUs, if any, regardless of CUDA_VISIBLE_DEVICES and without loading the
/// driver.
///
/// The kernel does not publish a GPU's memory size, so the first call runs `nvidia-smi` and caches the
/// result. If that program is missing but the process has already loaded the driver, the driver is asked.
[[nodiscard]] std::vector<NvidiaGpu> installed_gpus();

/// Reads lines of the form `UUID, PCI address, MiB, name`, and skips any others.
[[nodiscard]] std::vector<NvidiaGpu> parse_inventory(std::string_view text);

}  // namespace tidepool::cuda
