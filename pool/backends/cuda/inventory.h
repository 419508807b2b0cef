#pragma once

#include <string_view>
#include <vector>

#include "pool/backends/cuda/gpu.h"

namespace tidepool::cuda {

/// The machine's NVIDIA GPUs, whatever CUDA_VISIBLE_DEVICES says, without loading any of the driver into this
/// process. Empty where there are none.
///
/// The kernel does not publish how much memory a GPU has, so the first call runs `nvidia-smi`, and the answer
/// is kept. Where that program is missing, a driver that the process has loaded anyway is asked instead.
[[nodiscard]] std::vector<Gpu> installed_gpus();

/// Reads lines of the form `UUID, PCI address, MiB, name`, and skips any others.
[[nodiscard]] std::vector<Gpu> parse_inventory(std::string_view text);

}  // namespace tidepool::cuda
