#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pool/backends/cuda/gpu.h"

namespace tidepool::nvdec {

/// Whether a device's name is that of an NVIDIA GPU: a UUID as `nvidia-smi -L` prints it, or `cuda:0`.
[[nodiscard]] bool is_gpu_name(std::string_view name);

/// The usable GPU of that name, or all of them if it is empty; never none. This loads the driver, but makes
/// no context. Fails with `device_unavailable`.
[[nodiscard]] Result<std::vector<cuda::Gpu>> find_gpus(const std::string& name);

/// Loads the driver's video decoder, which not every installation has. Fails with `device_unavailable`.
[[nodiscard]] Result<> load_decoder();

/// Gives back the stacks that the driver sets aside for every thread that the GPU can run, which are half of
/// a new context's memory. NVDEC's kernels use none, and the driver would grow them for one that did.
[[nodiscard]] Result<> drop_stacks(const cuda::Context& context);

/// The context that all of this process's decoders on a usable GPU share, without stacks. It lasts for as
/// long as anyone has it. Thread-safe.
[[nodiscard]] Result<cuda::Context> shared_context(const cuda::Gpu& gpu);

}  // namespace tidepool::nvdec
