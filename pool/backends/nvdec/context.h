#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pool/backends/cuda/gpu.h"

// On an H200, dropping the stacks takes a context from 518 MiB to 254.
namespace tidepool::nvdec {

/// Whether a device's name is that of an NVIDIA GPU: a UUID as `nvidia-smi -L` prints it, or `cuda:0`.
[[nodiscard]] bool is_gpu_name(std::string_view name);

/// Returns the usable GPU of that name, or all of them if the name is empty. This loads the driver, but
/// creates no context. Fails with `device_unavailable` if there is no match.
[[nodiscard]] Result<std::vector<cuda::NvidiaGpu>> find_gpus(const std::string& name);

/// Loads the driver's video decoder, which not every installation has. Fails with `device_unavailable`.
[[nodiscard]] Result<> load_decoder();

/// Frees the stacks that the driver reserves for every GPU thread, which are half of a new context's memory.
/// NVDEC's kernels use no stack, and the driver would allocate one again for a kernel that did.
[[nodiscard]] Result<> free_thread_stacks(const cuda::Context& context);

/// Returns the context that all of this process's decoders on a GPU share, with its thread stacks freed. It
/// is destroyed with its last copy. Thread-safe.
[[nodiscard]] Result<cuda::Context> shared_context(const cuda::NvidiaGpu& gpu);

}  // namespace tidepool::nvdec
